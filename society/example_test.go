package society_test

import (
	"fmt"
	"reflect"

	"github.com/rove-agents/rove/society"
)

func ExampleLoad() {
	s, err := society.Load("testdata/shop.yaml", society.Options{
		Catalog: options().Catalog,
		Env:     []string{"ROVE_SECRET=hush", "ROVE_LIMITS_GRACE=10s"},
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
