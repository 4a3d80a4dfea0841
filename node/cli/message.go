package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

const messageHelp = `

TYPE is a message type's wire name, such as main.Add or string, or its last part,
Add, if that leaves no doubt. Without JSON the message is the type's zero value.
For JSON, - reads standard input.`

func (p *program) sendCommand() *cobra.Command {
	return p.messageCommand("send", "Send a message, and wait until it is handled", `counter Add '{"N": 2}'`,
		func(ctx context.Context, r *remote, m admin.Message) error { return r.Send(ctx, m) })
}

func (p *program) askCommand() *cobra.Command {
	return p.messageCommand("ask", "Send a message, and print the reply as JSON", "counter Get",
		func(ctx context.Context, r *remote, m admin.Message) error {
			reply, err := r.Ask(ctx, m)
			if err != nil {
				return err
			}
			return printJSONText(p.stdout, reply)
		})
}

func (p *program) messageCommand(name, short, example string, call func(context.Context, *remote, admin.Message) error) *cobra.Command {
	var m admin.Message
	var encrypted bool
	cmd := &cobra.Command{
		Use:               name + " AGENT TYPE [JSON]",
		Short:             short,
		Long:              short + "." + messageHelp,
		Example:           fmt.Sprintf("  %s %s %s", p.name, name, example),
		Args:              takes(2, 3),
		ValidArgsFunction: p.completing(agentNames),
		// Standard input is read before the time-out begins.
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			m, err = messageOf(args)
			m.Encrypted = encrypted
			return err
		},
	}
	addEncryptedFlag(cmd, &encrypted)
	return p.client(cmd, askTime, func(ctx context.Context, r *remote, _ []string) error { return call(ctx, r, m) })
}

func messageOf(args []string) (m admin.Message, err error) {
	m = admin.Message{To: args[0], Type: args[1]}
	if len(args) == 2 {
		return m, nil
	}
	text := []byte(args[2])
	if args[2] == "-" {
		if text, err = io.ReadAll(os.Stdin); err != nil {
			return m, fmt.Errorf("read the message: %w", err)
		}
	}
	m.Body = bytes.TrimSpace(text)
	return m, nil
}
