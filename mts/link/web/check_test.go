package web_test

import (
	"strings"
	"testing"

	"github.com/rove-agents/rove/node"
)

func TestBadSettingsAreFoundInTheFile(t *testing.T) {
	for link, want := range map[string]string{
		"{type: http, cost: -1}":               "cost: -1 is not from 1",
		"{type: tcp, cost: 0}":                 "cost: 0 is not from 1",
		"{type: database, cost: 0}":            "cost: 0 is not from 1",
		"{type: grpc, cost: -1}":               "cost: -1 is not from 1",
		`{type: http, url: "https://proxy/a"}`: "url: it must look like http://",
		"{type: https, offload: true}":         "set url",
	} {
		file := "society: shop\nnodes: [{name: a, links: [" + link + "]}]\n"
		if _, err := node.Check(node.WithFileText("s.yaml", []byte(file))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", link, err, want)
		}
	}
}
