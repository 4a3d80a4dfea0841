// Orders is a shop's HTTP service. A flow reserves an order's stock, charges for it
// and ships it, in the shop's own tables. A stage's statements commit together with its
// messages, so it takes effect once, whichever nodes are killed and when.
//
//	go run ./examples/orders
//	curl localhost:8080/orders -d '{"id": "1", "customer": "ada", "item": "kettle", "count": 2}'
//	curl localhost:8080/orders/1
//	curl 'localhost:8080/orders?wait' -d '{"id": "2", "customer": "bob", "item": "teapot", "count": 9}'
//
// Each process is a node, and prints the address at which more can join it. They
// share an SQLite file in the data folder, or the PostgreSQL database of --database.
//
//	go run ./examples/orders --name b --http 127.0.0.1:8081 --join ADDRESS
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/rove-agents/rove/node"
)

type settings struct{ society, name, http, join, data, database string }

func main() {
	var set settings
	flag.StringVar(&set.society, "society", "orders", "the society's name")
	flag.StringVar(&set.name, "name", "a", "the node's name")
	flag.StringVar(&set.http, "http", "127.0.0.1:8080", "the `address` to serve at; it asks for no password")
	flag.StringVar(&set.join, "join", "", "the gossip `addresses` of other nodes, with commas between them")
	flag.StringVar(&set.data, "data", ".rove", "the `folder` for the nodes' files")
	flag.StringVar(&set.database, "database", "", "a postgres:// `URL`; without it, SQLite")
	if flag.Parse(); flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "orders: %q is not a flag; see --help\n", flag.Arg(0))
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, set)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "orders:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends.
func run(ctx context.Context, out io.Writer, set settings) (err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", set.http)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // the server may have closed it
	n, err := node.Start(ctx,
		node.WithSociety(set.society), node.WithName(set.name), node.WithData(set.data), node.WithDatabase(set.database),
		node.WithJoin(strings.Fields(strings.ReplaceAll(set.join, ",", " "))...),
		node.WithEndpoints(fulfil, notify),
	)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.Shutdown(context.Background())) }()
	s := shop{n.Initiator("shop")}
	if err := s.createTables(ctx); err != nil {
		return fmt.Errorf("create the shop's tables: %w", err)
	}

	fmt.Fprintf(out, "serving http://%s and gossiping at %s\n", listener.Addr(), n.GossipAddress())
	server := &http.Server{Handler: s.routes(), ReadTimeout: patience}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case err := <-served:
		return err
	case <-n.Done():
	case <-ctx.Done():
	}
	last, cancel := context.WithTimeout(context.Background(), 2*patience)
	defer cancel()
	err = server.Shutdown(last)
	if ended := <-served; !errors.Is(ended, http.ErrServerClosed) {
		err = errors.Join(err, ended)
	}
	return errors.Join(err, n.Err())
}
