package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

// A request has the lines that one read brought, which is readSize unless one is longer.
const readSize, maxMessageLine = 256 << 10, 64 << 20

func (p *program) publishCommand() *cobra.Command {
	pub := publisher{program: p}
	cmd := &cobra.Command{
		Use:   "publish TOPIC TYPE [JSON]",
		Short: "Publish a message, and wait until every copy is handled",
		Long: `Publish a message, and wait until every copy is handled. It prints how many were,
and fails if it has to name a subscriber that failed or was late.

TYPE is as for send. Without JSON the message is the type's zero value. For JSON,
- publishes each line of standard input as it comes, with the time-out for each.`,
		Example:           fmt.Sprintf("  %[1]s publish orders.eu.paid Order '{\"ID\": 7}'\n  seq 100 | %[1]s publish numbers int -", p.name),
		Args:              takes(2, 3),
		ValidArgsFunction: p.completing(topicNames),
	}
	cmd.Flags().BoolVar(&pub.request.NoWait, "no-wait", false, "return once the copies are queued")
	addEncryptedFlag(cmd, &pub.request.Encrypted)
	return p.client(cmd, askTime, func(ctx context.Context, r *remote, args []string) (err error) {
		pub.remote, pub.request.Topic, pub.request.Type = r, args[0], args[1]
		if text := append(args, "")[2]; text != "-" {
			pub.request.Body = bytes.TrimSpace([]byte(text))
			_, err = pub.publish(ctx, nil)
		} else {
			limit, _ := cmd.Flags().Lookup("timeout").Value.(*duration)
			err = pub.publishLines(cmd.Context(), os.Stdin, time.Duration(*limit))
		}
		return pub.finish(err)
	})
}

// publisher is one run of the command.
type publisher struct {
	*program
	remote                    *remote
	request                   admin.Publication
	messages, handled, failed int
}

// publish makes one request, whose bodies are from these lines if any, and returns how many it published.
func (p *publisher) publish(ctx context.Context, lines []int) (int, error) {
	out, err := p.remote.Publish(ctx, p.request)
	p.messages, p.handled, p.failed = p.messages+out.Messages, p.handled+out.Handled, p.failed+len(out.Failed)
	for _, f := range out.Failed {
		place := p.name
		if f.Index < len(lines) {
			place += fmt.Sprintf(": line %d", lines[f.Index])
		}
		p.note("%s: %s: %s", place, cmp.Or(f.Agent, "some subscribers"), f.Error)
	}
	return out.Messages, err
}

func (p *publisher) publishLines(ctx context.Context, in io.Reader, limit time.Duration) error {
	input, number := bufio.NewScanner(in), 0
	input.Buffer(make([]byte, readSize), maxMessageLine)
	input.Split(wholeLines)
	for input.Scan() {
		var bodies []json.RawMessage
		var lines []int
		var bad error
		for line := range bytes.Lines(input.Bytes()) {
			if number++; !utf8.Valid(line) {
				bad = fmt.Errorf("line %d is not UTF-8", number)
				break
			} else if line = bytes.TrimSpace(line); len(line) > 0 {
				bodies, lines = append(bodies, line), append(lines, number)
			}
		}
		if err := cmp.Or(p.publishAll(ctx, bodies, lines, limit), bad); err != nil {
			return err
		}
	}
	if errors.Is(input.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over the limit of %d bytes", number+1, maxMessageLine)
	}
	return input.Err()
}

func (p *publisher) publishAll(ctx context.Context, bodies []json.RawMessage, lines []int, limit time.Duration) error {
	const atOnce, longest = 1000, 24 * time.Hour
	for len(bodies) > 0 {
		p.request.Bodies = bodies[:min(atOnce, len(bodies))]
		ctx, cancel := context.WithTimeout(ctx, cmp.Or(limit, longest))
		done, err := p.publish(ctx, lines)
		if cancel(); err != nil {
			return fmt.Errorf("line %d: %w", lines[0], err)
		}
		bodies, lines = bodies[done:], lines[done:]
	}
	return nil
}

// wholeLines is a [bufio.SplitFunc] for all the lines that have come, so that none waits for more.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	if end == 0 && atEOF {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

func (p *publisher) finish(err error) error {
	if err != nil && p.messages == 0 {
		return err
	}
	text := "published " + counted(p.messages, "message")
	if !p.request.NoWait {
		text += fmt.Sprintf("; copies handled: %d", p.handled)
	}
	if p.failed > 0 {
		text, err = text+fmt.Sprintf(", failed: %d", p.failed), cmp.Or(err, errReported)
	}
	_, unwritten := fmt.Fprintln(p.stdout, text)
	return cmp.Or(err, unwritten)
}
