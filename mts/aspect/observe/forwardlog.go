package observe

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/internal/stock"
)

// forwardColumns begins each file.
const forwardColumns = "time\tevent\tlink\tpeer\tfrom\tto\tseq\ttype\tbytes\tattributes"

// maxAttributeText bounds the last column.
const maxAttributeText = 1024

type forwardLogSettings struct {
	// Prefix selects messages by their sender's or their receiver's name.
	Prefix string `json:"prefix"`
	// File is a name in the folder "logs" of the node's own. Without it, lines go to the node's log.
	File string `json:"file"`
	// Size is what the file may grow to, 16 MiB by default. It then replaces FILE.1.
	Size mts.Size `json:"size"`
}

func (s forwardLogSettings) Check() error {
	switch {
	case s.File == "" && s.Size != 0:
		return errors.New("size: it is that of a file; set file as well")
	case s.File != "" && (s.File == "." || !filepath.IsLocal(s.File) || filepath.Base(s.File) != s.File):
		return fmt.Errorf("file: %.100q must be a name without a folder; it is kept under %q in the node's own", s.File, logFolder)
	}
	return stock.Within("size", s.Size, 64<<10, 1<<40)
}

func newForwardLog(s forwardLogSettings, env mts.Env) (mts.Aspect, error) {
	write, finish := func(lines []string) bool {
		for _, line := range lines {
			env.Logger.Info(line)
		}
		return true
	}, func() {}
	if s.File != "" {
		file, err := openLogFile(env, s.File, cmp.Or(s.Size, 16<<20), forwardColumns)
		if err != nil {
			return mts.Aspect{}, err
		}
		write, finish = file.write, file.close
	}
	lines := newSpool(write)
	log := func(event, link, peer string, f *mts.Frame) {
		if !concerns(s.Prefix, f.Channel.From, f.Channel.To) {
			return
		}
		for _, e := range f.Envelopes {
			lines.add(func() string { return forwardLine(event, link, peer, e) })
		}
	}
	return mts.Aspect{
		Pace: mts.Prompt,
		DestinationLink: func(_, node, link string, next mts.DestinationLink) mts.DestinationLink {
			return mts.Forwarding(next, func(f *mts.Frame) { log("forward", link, node, f); next.Forward(f) })
		},
		MessageDeliverer: func(next mts.MessageDeliverer) mts.MessageDeliverer {
			return mts.FrameFunc(func(f *mts.Frame) { log("deliver", "", f.Origin, f); next.Deliver(f) })
		},
		Report: lines.report,
		Close:  func() { lines.close(); finish() },
	}, nil
}

func forwardLine(event, link, peer string, e *mts.Envelope) string {
	return strings.Join([]string{
		time.Now().UTC().Format(time.RFC3339Nano), event, cell(link), cell(peer), cell(e.Channel.From), cell(e.Channel.To),
		strconv.FormatUint(e.Seq, 10), cell(e.Payload.Type()), strconv.Itoa(e.Size()), cell(attributesOf(e)),
	}, "\t")
}

// attributesOf writes them as the query of a URL.
func attributesOf(e *mts.Envelope) string {
	var pairs []string
	attributes, room := e.Header().Attributes, maxAttributeText
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		pair := url.QueryEscape(shortened(key, room)) + "=" + url.QueryEscape(shortened(attributes[key], room))
		if pairs, room = append(pairs, pair), room-len(pair)-1; room < 0 {
			break
		}
	}
	return shortened(strings.Join(pairs, "&"), maxAttributeText)
}

// cell writes text as the inside of a Go string, so that it has no tab, line end or
// control character. The first character is escaped too if a spreadsheet would obey it.
func cell(text string) string {
	quoted := strconv.Quote(text)
	inside := quoted[1 : len(quoted)-1]
	if inside != "" && strings.IndexByte("=+-@", inside[0]) >= 0 {
		return `\x` + strconv.FormatUint(uint64(inside[0]), 16) + inside[1:]
	}
	return inside
}
