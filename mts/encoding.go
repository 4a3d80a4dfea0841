package mts

import (
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/linkpb"
)

// AppendBinary appends what is transmitted of the header.
func (h *Header) AppendBinary(buf []byte) ([]byte, error) {
	return proto.MarshalOptions{}.MarshalAppend(buf, encodeHeader(h))
}

// UnmarshalBinary is the inverse of [Header.AppendBinary].
func (h *Header) UnmarshalBinary(data []byte) error {
	var pb linkpb.Header
	err := proto.Unmarshal(data, &pb)
	*h = *decodeHeader(&pb)
	return err
}

func encodeHeader(h *Header) *linkpb.Header {
	if h.Empty() {
		return nil
	}
	pb := &linkpb.Header{
		Deadline: h.Deadline, Request: h.Request, Answers: h.Answers, ReplyTo: validText(h.ReplyTo), Receipt: h.Receipt,
		Encrypted: h.Encrypted, Topic: validText(h.Topic), Dropped: h.Dropped, More: h.More,
	}
	if len(h.Attributes) > 0 {
		pb.Attributes = make(map[string]string, len(h.Attributes))
		for key, value := range h.Attributes {
			pb.Attributes[validText(key)] = validText(value)
		}
	}
	return pb
}

// validText makes s fit a protobuf string, so that encoding cannot fail.
func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func decodeHeader(pb *linkpb.Header) *Header {
	if pb == nil {
		return nil
	}
	return &Header{
		Deadline: pb.GetDeadline(), Request: pb.GetRequest(), Answers: pb.GetAnswers(),
		ReplyTo: pb.GetReplyTo(), Receipt: pb.GetReceipt(), Encrypted: pb.GetEncrypted(), Attributes: pb.GetAttributes(),
		Topic: pb.GetTopic(), Dropped: pb.GetDropped(), More: pb.GetMore(),
	}
}

// AppendBinary appends the wire form of t.
func (t *Trouble) AppendBinary(buf []byte) ([]byte, error) {
	pb := &linkpb.Trouble{Failures: encodeFailures(t.Failures), Resend: t.Resend, Ended: t.Ended}
	if t.Moved.Node != "" {
		pb.Moved = &linkpb.Location{Node: t.Moved.Node, Epoch: t.Moved.Epoch}
	}
	return proto.MarshalOptions{}.MarshalAppend(buf, pb)
}

// UnmarshalBinary is the inverse of [Trouble.AppendBinary].
func (t *Trouble) UnmarshalBinary(data []byte) error {
	var pb linkpb.Trouble
	err := proto.Unmarshal(data, &pb)
	*t = Trouble{
		Failures: decodeFailures(pb.GetFailures()), Resend: pb.GetResend(), Ended: pb.GetEnded(),
		Moved: Location{Node: pb.GetMoved().GetNode(), Epoch: pb.GetMoved().GetEpoch()},
	}
	return err
}

func encodeFailures(failures []Failure) (pbs []*linkpb.Failure) {
	for _, f := range failures {
		pbs = append(pbs, &linkpb.Failure{First: f.First, Last: f.Last, Fault: fault.Encode(f.Err)})
	}
	return pbs
}

func decodeFailures(pbs []*linkpb.Failure) (failures []Failure) {
	for _, pb := range pbs {
		if pb.GetFault() != nil {
			failures = append(failures, Failure{pb.GetFirst(), pb.GetLast(), fault.Decode(pb.GetFault())})
		}
	}
	return failures
}
