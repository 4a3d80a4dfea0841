package flows_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
)

const (
	// crashVariable holds a crashRole, and makes the test's program a node.
	crashVariable = "FLOWS_CRASH_ROLE"
	crashExit     = 42
	crashDelay    = 1500 * time.Millisecond
)

// crashRole is what a child process is to be.
type crashRole struct {
	Name, Data, Database, Join string
	Lease                      time.Duration
	// Held keeps its stages from returning until it reads a line.
	Held bool
	// Company is how many stages must have begun before the poison ends the process.
	Company int32
}

func (r crashRole) options() []node.Option {
	return []node.Option{node.WithSociety("crash"), node.WithName(r.Name), node.WithData(r.Data), node.WithDatabase(r.Database)}
}

func init() {
	if text := os.Getenv(crashVariable); text != "" {
		if err := crashServe(text); err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}
}

// crashServe prints what its stages do, and shuts down when its input ends.
func crashServe(text string) error {
	var role crashRole
	if err := json.Unmarshal([]byte(text), &role); err != nil {
		return err
	}
	options, released, started := role.options(), make(chan struct{}), make(chan struct{})
	if role.Join != "" {
		options = append(options, node.WithJoin(role.Join))
	}
	n, err := node.Start(context.Background(), append(options, node.WithEndpoints(role.endpoints(released)...),
		node.WithInterceptors(flow.Interceptor{Stage: func(_ *flow.Context, run func() error) error {
			<-started // so that the address is the first line
			return run()
		}}))...)
	if err != nil {
		return err
	}
	fmt.Println(n.GossipAddress())
	close(started)
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		close(released)
	}
	return n.Shutdown(context.Background())
}

func (r crashRole) endpoints(released <-chan struct{}) []flow.Endpoint {
	var begun atomic.Int32
	// hold does not heed the stage's context, so only the database can stop a late stage.
	hold := func() {
		fmt.Println("entered")
		if begun.Add(1); r.Held {
			<-released
		}
		fmt.Println("returning")
	}
	record := func(c *flow.Context, _ *struct{}, note string) error {
		tx, err := c.Tx()
		if err == nil {
			_, err = tx.ExecContext(c, `INSERT INTO effects VALUES ($1)`, note)
		}
		return err
	}
	settings := flow.Settings{Workers: 32, Lease: r.Lease}
	return []flow.Endpoint{
		flow.Staged("plain", flow.Stage(func(c *flow.Context, _ *struct{}, msg string) error {
			if msg == "poison" {
				for begun.Load() < r.Company {
					time.Sleep(time.Millisecond)
				}
				os.Exit(crashExit)
			}
			err := c.Next(msg + " on " + c.Node())
			hold()
			return err
		}), flow.Stage(record)).With(settings),

		flow.Staged("tx", flow.Stage(func(c *flow.Context, _ *struct{}, msg string) error {
			err := record(c, nil, msg+" on "+c.Node())
			hold()
			return err
		})).With(settings),

		flow.Staged("delaying", flow.Stage(func(c *flow.Context, _ *struct{}, _ string) error {
			c.AfterCommit(func() { fmt.Println("requested") })
			return c.Request("stopwatch", time.Now().UnixNano(), flow.Delay(crashDelay))
		}), flow.Stage(record)),
		flow.Single("stopwatch", func(_ *flow.Context, sent int64) (string, error) {
			took := time.Since(time.Unix(0, sent))
			hold()
			return took.String(), nil
		}),
	}
}
