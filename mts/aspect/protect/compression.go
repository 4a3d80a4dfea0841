package protect

import (
	"cmp"
	"errors"
	"fmt"
	"net"

	"github.com/klauspost/compress/zstd"

	"github.com/rove-agents/rove/mts"
)

// minPacked is the least data that is worth compressing.
const minPacked = 256

// A block's body begins with one of these.
const (
	stored byte = iota
	packed
)

// CompressionReport is the report of "compression".
type CompressionReport struct {
	Report
	// Ratio is the bytes that it was given to write over those that it wrote, or 0
	// before the first.
	Ratio float64 `json:"ratio"`
}

type compressionSettings struct {
	// Level is from 1, the fastest and the default, to 4. Peers need not agree on it.
	Level *int `json:"level"`
	// Required refuses a peer that lacks the aspect.
	Required bool `json:"required"`
}

func (s compressionSettings) Check() error {
	if s.Level != nil && (*s.Level < 1 || *s.Level > int(zstd.SpeedBestCompression)) {
		return fmt.Errorf("level is %d; write a number from 1, the fastest, to 4, the smallest", *s.Level)
	}
	return nil
}

func newCompression(s compressionSettings, env mts.Env) (mts.Aspect, error) {
	level := *cmp.Or(s.Level, new(1))
	// Each block is a Zstandard frame of its own, so all connections share these two,
	// which start no goroutine.
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevel(level)), zstd.WithEncoderConcurrency(4),
		zstd.WithWindowSize(256<<10), zstd.WithSingleSegment(true), zstd.WithEncoderCRC(false), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return mts.Aspect{}, err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxData))
	if err != nil {
		return mts.Aspect{}, err
	}
	l := newLayer("compression", env, &env.Lanes.Compute)
	aspect := l.aspect(mts.Stream{Name: l.name, Required: s.Required, Wrap: func(next net.Conn, c mts.Connection) (net.Conn, error) {
		return l.wrap(next, c, &compression{encoder: encoder, decoder: decoder}), nil
	}})
	aspect.Report = func() any {
		r := CompressionReport{Report: l.report()}
		if r.Written.Wire > 0 {
			r.Ratio = float64(r.Written.Bytes) / float64(r.Written.Wire)
		}
		return r
	}
	return aspect, nil
}

type compression struct {
	encoder  *zstd.Encoder
	decoder  *zstd.Decoder
	unpacked []byte
}

func (c *compression) seal(header, data []byte, _ uint64) []byte {
	if len(data) >= minPacked {
		block := c.encoder.EncodeAll(data, append(header, packed))
		if len(block) < headerSize+len(data) {
			return setHeader(block, 0)
		}
		header = block[:headerSize] // which has grown enough
	}
	return setHeader(append(append(header, stored), data...), 0)
}

func (c *compression) open(block []byte, _ uint64) (_ []byte, err error) {
	body := block[headerSize:]
	switch {
	case len(body) == 0 || body[0] > packed:
		return nil, errors.New("it is neither stored nor compressed")
	case body[0] == stored:
		return body[1:], nil
	}
	if c.unpacked, err = c.decoder.DecodeAll(body[1:], c.unpacked[:0]); err != nil {
		return nil, fmt.Errorf("it is damaged, or expands to over %d KiB: %w", maxData>>10, err)
	}
	return c.unpacked, nil
}
