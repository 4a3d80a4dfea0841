package stage

// Expect says that the caller is about to schedule work and then call
// [Pool.Help], so that no worker need be woken for the first function. It
// reports false if the pool is busy, and Help must then not be called.
func (p *Pool) Expect() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.expected || p.seeking || p.closed || p.queue.Len() > 0 {
		return false
	}
	p.expected = true
	p.workers++
	return true
}

// Help runs one waiting function, if there is one, as a worker would. That
// function may block for ever, or end the goroutine.
func (p *Pool) Help() {
	p.mu.Lock()
	p.expected = false
	defer p.retire()
	if p.queue.Len() == 0 {
		p.mu.Unlock()
		return
	}
	fn := p.queue.Pop()
	p.unlockAndRecruit()
	fn()
}
