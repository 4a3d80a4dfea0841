package memnet_test

import (
	"context"
	"fmt"

	"github.com/rove-agents/rove/internal/memnet"
)

func Example() {
	network := memnet.New(1)
	listener, _ := network.Host("b").Listen("127.0.0.1:7101")
	out, _ := network.Host("a").Dial(context.Background(), "127.0.0.1:7101")
	in, _ := listener.Accept()

	buf := make([]byte, 16)
	fmt.Fprint(out, "hello")
	n, _ := in.Read(buf)
	fmt.Printf("%s\n", buf[:n])

	network.Kill("b")
	_, err := network.Host("a").Dial(context.Background(), "127.0.0.1:7101")
	fmt.Println(err)
	// Output:
	// hello
	// dial tcp 127.0.0.1:7101: connection refused
}
