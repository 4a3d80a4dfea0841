package cougaar_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/rove-agents/rove/society/cougaar"
)

func ExampleImport() {
	result, err := cougaar.Import("shop.xml", strings.NewReader(`
		<node name="a">
		  <agent name="till"><component class="com.example.TillPlugin"/></agent>
		</node>`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s%s", result.YAML, result.Summary[0])
	// Output:
	// # Imported from a Cougaar society.
	// society: shop
	// nodes:
	//   - name: a
	//     agents:
	//       # no counterpart: com.example.TillPlugin
	//       - {name: till, kind: echo}
	// shop.xml: imported 1 node and 1 agent (1 echo)
}
