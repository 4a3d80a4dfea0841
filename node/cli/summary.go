package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/node/admin"
	"github.com/rove-agents/rove/node/internal/stock"
	"github.com/rove-agents/rove/society"
)

const (
	// summaryTime bounds the asking for all summaries.
	summaryTime     = 20 * time.Second
	summariesAtOnce = 16
)

// account is an agent's summary, or why there is none.
type account struct {
	agent admin.Agent
	kind  stock.Kind
	stock.Summary
	err error
}

// summarize asks for the summaries of the stock kinds' agents. It is for the end
// of a run: the tour ends when it is asked.
func (s *supervisor) summarize(ctx context.Context, config *society.Society) []account {
	own := s.setup().Kinds
	kinds := slices.DeleteFunc(slices.Clone(s.stock), func(k stock.Kind) bool { return !k.Summarizes || !slices.Contains(own, k.Kind) })
	ctx, cancel := context.WithTimeout(ctx, summaryTime)
	defer cancel()
	client, agents, err := s.listAgents(ctx, config)
	if err != nil { // what the file declares still owes its summary
		for _, n := range config.Nodes() {
			for _, a := range n.Agents {
				agents = append(agents, admin.Agent{Name: a.Name, Kind: a.Kind})
			}
		}
	}
	var accounts []account
	for _, kind := range kinds {
		for _, a := range agents {
			if a.Kind == kind.Name() {
				accounts = append(accounts, account{agent: a, kind: kind, err: err})
			}
		}
	}
	var askers sync.WaitGroup
	slots := make(chan struct{}, summariesAtOnce)
	for i := range slices.Backward(accounts) { // those that judge the run come last, and must not wait
		if a := &accounts[i]; a.err == nil {
			slots <- struct{}{}
			askers.Go(func() {
				a.err = a.ask(ctx, client)
				<-slots
			})
		}
	}
	askers.Wait()
	return accounts
}

// listAgents asks the first child that answers.
func (s *supervisor) listAgents(ctx context.Context, config *society.Society) (*admin.Client, []admin.Agent, error) {
	err := fmt.Errorf("%w: no node is left", agent.ErrUnreachable)
	for _, c := range s.children {
		if c.exited {
			continue
		}
		secrets := config.Secrets()
		if rotated, err := keyring.Open(society.NodeFolder(config.Data(), config.Name(), c.name), secrets); err == nil {
			secrets = rotated.Secrets()
		}
		client := admin.NewClient(c.admin, strings.Join(secrets, ","))
		if _, err = probe(ctx, client); err == nil {
			agents, err := client.Agents(ctx, "")
			return client, agents, err
		}
	}
	return nil, nil, err
}

func (a *account) ask(ctx context.Context, client *admin.Client) error {
	if a.agent.Status != "running" {
		return fmt.Errorf("it is %s on node %s", a.agent.Status, a.agent.Node)
	}
	reply, err := client.Ask(ctx, admin.Message{To: a.agent.Name, Type: stock.SummarizeType})
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, &a.Summary)
}

// conclude prints the summaries as the last of all output, and fails if one does.
func (p *program) conclude(accounts []account) (failed error) {
	var text strings.Builder
	for _, a := range accounts {
		if a.err != nil {
			p.note("%s: no summary from %s: %v", p.name, a.agent.Name, a.err)
		} else if a.Fault != "" {
			p.note("%s: %s: %s", p.name, a.agent.Name, a.Fault)
		}
		if a.Fault != "" || a.err != nil && a.kind.Judges {
			failed = errReported
		}
		for line := range strings.Lines(a.Text) {
			text.WriteString(printable(strings.TrimSuffix(line, "\n")) + "\n")
		}
	}
	if _, err := fmt.Fprint(p.stdout, text.String()); err != nil {
		return err
	}
	return failed
}
