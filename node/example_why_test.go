package node_test

import "fmt"

func ExampleNode_Why() {
	a, _, closeBoth := pair()
	defer closeBoth()

	check(a.Send(background, "vistis", Add{1}))
	x, err := a.Why(background, "vistis")
	check(err)
	fmt.Println(x.Cause)
	fmt.Println(x.Steps[0].Text)
	// Output:
	// unknown-name
	// no agent is named "vistis", so its mail goes back once the grace for a name is over
}
