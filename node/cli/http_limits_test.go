package cli

import (
	"strings"
	"testing"

	"github.com/rove-agents/rove/node/admin"
)

func TestHTTPLimitsComeFromVariables(t *testing.T) {
	got, err := httpLimits([]string{"HOME=x", "ROVE_HTTP_RATE=5", "ROVE_HTTP_BODY=2KiB", "ROVE_HTTP_KEYS="})
	if err != nil || got != (admin.Limits{Rate: 5, Body: 2048}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for pair, want := range map[string]string{"RATE=0": "above zero", "BODY=big": "not a size", "RAET=1": "no such limit"} {
		if _, err := httpLimits([]string{"ROVE_HTTP_" + pair}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", pair, err)
		}
	}
}
