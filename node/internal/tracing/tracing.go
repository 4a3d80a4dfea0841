// Package tracing makes the OpenTelemetry spans of a node: for sends, handlers,
// moves and the stages of flows.
//
// A trace travels as W3C Trace Context in a message's attributes and a flow's
// properties. So whatever keeps those keeps the trace: links, snapshots, queues,
// routes and the database need no code for it.
//
// A nil [Tracer] is tracing turned off. Its spans are nil too, and cost nothing.
package tracing

import (
	"context"
	"maps"
	"net/http"
	"reflect"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
)

const (
	scope = "github.com/rove-agents/rove"
	// maxText is the most bytes of an error or a name that a span keeps.
	maxText = 1024
)

const destination = attribute.Key("messaging.destination.name")

var w3c propagation.TraceContext

// Tracer is one node's.
type Tracer struct {
	tracer trace.Tracer
	common trace.SpanStartOption
}

// New returns nil if there is no provider.
func New(provider trace.TracerProvider, node string) *Tracer {
	if provider == nil {
		return nil
	}
	return &Tracer{provider.Tracer(scope), trace.WithAttributes(attribute.String("messaging.system", "rove"), attribute.String("rove.node", node))}
}

// Span is one that has begun.
type Span struct {
	ctx context.Context
	// discreet leaves out the text of an error, which may quote an encrypted message.
	discreet bool
}

// start takes a subject with few values, since backends group spans by name.
func (t *Tracer) start(parent context.Context, kind trace.SpanKind, verb, subject string, attributes ...attribute.KeyValue) *Span {
	ctx, _ := t.tracer.Start(parent, verb+" "+subject, trace.WithSpanKind(kind), t.common,
		trace.WithAttributes(append(attributes, attribute.String("messaging.operation.name", verb))...))
	return &Span{ctx: ctx}
}

// Context returns one that has the span, if there is one.
func (s *Span) Context() context.Context {
	if s == nil {
		return context.Background()
	}
	return s.ctx
}

// End ends the span with its outcome, and returns that.
func (s *Span) End(err error) error {
	if s != nil {
		s.end(err)
	}
	return err
}

func (s *Span) end(err error) {
	span := trace.SpanFromContext(s.ctx)
	if err != nil && s.discreet {
		span.SetStatus(codes.Error, fault.ClassOf(err).Error())
	} else if err != nil {
		span.SetStatus(codes.Error, text(err.Error()))
	}
	span.End()
}

// Send begins the span of a send, and adds it to the attributes in o. Its parent is
// the one that those name already, or else that of ctx.
func (t *Tracer) Send(ctx context.Context, verb, to string, msg any, o *hosting.SendOptions) *Span {
	if t == nil {
		return nil
	}
	s := t.start(continued(ctx, o.Attributes), trace.SpanKindProducer, verb, typeName(msg), destination.String(text(to)))
	stamped := make(map[string]string, len(o.Attributes)+1) // the caller's may be an earlier message's
	maps.Copy(stamped, o.Attributes)
	inject(s.ctx, stamped)
	o.Attributes, s.discreet = stamped, o.Encrypted
	return s
}

// Delivery is a message as its handler gets it.
type Delivery struct {
	Agent, Kind, From, Topic string
	Message                  any
	Attributes               map[string]string
	Encrypted                bool
}

// Handle begins the span of a handler. A message that belongs to no trace begins one.
func (t *Tracer) Handle(d Delivery) *Span {
	attributes := append(make([]attribute.KeyValue, 0, 5), destination.String(d.Agent), attribute.String("rove.kind", d.Kind))
	if d.From != "" {
		attributes = append(attributes, attribute.String("rove.from", d.From))
	}
	if d.Topic != "" {
		attributes = append(attributes, attribute.String("rove.topic", d.Topic))
	}
	s := t.start(continued(context.Background(), d.Attributes), trace.SpanKindConsumer, "handle", typeName(d.Message), attributes...)
	s.discreet = d.Encrypted
	return s
}

// Move begins the span of a move. cause is that of the handler that asked for it, or nil.
func (t *Tracer) Move(cause *Span, agent, kind, to string) *Span {
	return t.start(cause.Context(), trace.SpanKindInternal, "move", kind, attribute.String("rove.agent", agent), attribute.String("rove.to", to))
}

// inject adds the span of ctx, if it has one, to attributes or properties.
func inject(ctx context.Context, into map[string]string) {
	w3c.Inject(ctx, propagation.MapCarrier(into))
}

// Pass copies the trace that a flow's properties name, if any, to a message's attributes.
func Pass(from, into map[string]string) { inject(continued(context.Background(), from), into) }

// continued returns ctx with the span that attributes or properties name, if they name one.
func continued(ctx context.Context, from map[string]string) context.Context {
	return w3c.Extract(ctx, propagation.MapCarrier(from))
}

// Continue gives each request's context the span that its traceparent header names.
func Continue(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Traceparent") != "" {
			r = r.WithContext(w3c.Extract(r.Context(), propagation.HeaderCarrier(r.Header)))
		}
		next.ServeHTTP(w, r)
	})
}

func typeName(msg any) string {
	if msg == nil {
		return "nil"
	}
	return strings.TrimPrefix(reflect.TypeOf(msg).String(), "*")
}

// text mends what nothing has checked: a span that is not UTF-8 would fail its whole batch.
func text(s string) string { return strings.ToValidUTF8(s[:min(len(s), maxText)], "?") }
