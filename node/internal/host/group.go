package host

import "fmt"

// group calls a function once all that was added to it is done.
type group struct {
	open int
	then func()
}

func join(then func()) *group { return &group{1, then} }

func (g *group) add() (done func()) {
	g.open++
	return g.start
}

// start says that nothing more will be added.
func (g *group) start() {
	if g.open--; g.open == 0 {
		g.then()
	}
}

// failures collects what went wrong with many agents, and keeps the first few.
type failures struct {
	count int
	first []error
}

func (f *failures) add(name string, err error) {
	if err == nil {
		return
	}
	if f.count++; len(f.first) < 10 {
		f.first = append(f.first, fmt.Errorf("%s (%w)", name, err))
	}
}

func (f *failures) err(what string) error {
	if f.count == 0 {
		return nil
	}
	err := f.first[0]
	for _, next := range f.first[1:] {
		err = fmt.Errorf("%w, %w", err, next)
	}
	if f.count > len(f.first) {
		err = fmt.Errorf("%w, and %d more", err, f.count-len(f.first))
	}
	return fmt.Errorf("%d of its agents %s: %w", f.count, what, err)
}
