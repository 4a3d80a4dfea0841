package society_test

import (
	"context"
	"fmt"
	"reflect"

	"github.com/rove-agents/rove/society"
)

func ExampleLoad() {
	s, err := society.Load("testdata/shop.yaml", society.Options{
		Catalog: options().Catalog,
		Env:     []string{"ROVE_SECRET=hush-and-long-enough", "ROVE_LIMITS_GRACE=10s"},
		Flags:   society.Flags{Name: "a"},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	node, err := s.Self()
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(s.Name(), node.Gossip, node.Limits.Grace)
	for _, a := range node.Agents {
		fmt.Println(a.Name, a.Kind)
	}
	// Output:
	// shop 127.0.0.1:7101 10s
	// Till.1 counter
	// worker-0 echo
	// worker-1 echo
}

func ExampleParse() {
	type Counter struct{ Total int }
	kinds := map[string]reflect.Type{"counter": reflect.TypeFor[Counter]()}

	_, err := society.Parse("shop.yaml", []byte(`society: shop
limits: {grace: 30}
nodes:
  - agents:
      - {name: till, kind: counter, params: {Totl: 5}}
`), society.Options{Catalog: society.Catalog{Kinds: kinds}})
	fmt.Println(err)
	// Output:
	// shop.yaml:2: grace: the duration 30 has no unit; write 30s for seconds or 30ms for milliseconds
	// shop.yaml:5: parameter "Totl" of kind "counter": no such field; did you mean "Total"?
}

func ExampleStore_Edit() {
	ctx := context.Background()
	s, err := society.Parse("shop.yaml", []byte("{society: shop, nodes: [{agents: [{name: till, kind: counter}]}]}"), options())
	if err != nil {
		fmt.Println(err)
		return
	}
	store, _, err := society.Open(ctx, s, society.StoreOptions{})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = store.Close() }()

	edit := society.Edit{Op: society.Patch, Type: society.TypeAgent, Name: "till", Body: []byte(`{params: {Total: 5}}`)}
	edit.IfVersion = 1
	for range 2 {
		result, err := store.Edit(ctx, edit)
		fmt.Println(result.Differences, err)
	}
	file, _, _ := society.JoinExports([][]byte{store.Export()}, society.YAML)
	fmt.Print(string(file))
	// Output:
	// [~ agent:till params.Total: unset -> 5] <nil>
	// [] agent:till is at version 2, not 1; read it again
	// society: shop
	// nodes:
	//   - name: main
	//     links:
	//       - {type: loopback}
	//       - {type: tcp}
	//     agents:
	//       - {name: till, kind: counter, params: {Total: 5}}
}
