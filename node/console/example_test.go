package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/rove-agents/rove/node/console"
)

func ExampleHandler() {
	for _, path := range []string{"/", "/console/main.js", "/console/lib"} {
		w := httptest.NewRecorder()
		console.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		fmt.Println(path, w.Code, w.Header().Get("Content-Type"))
	}
	// Output:
	// / 200 text/html; charset=utf-8
	// /console/main.js 200 text/javascript; charset=utf-8
	// /console/lib 404 text/plain; charset=utf-8
}
