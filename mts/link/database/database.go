// Package database is a link that stores and forwards through the society's
// database, for nodes that cannot connect to each other. It listens on no socket.
//
// Each link has a queue. The bytes of a connection travel as rows in the queues of
// its two ends, and the package stream makes a link of such connections.
package database

import (
	"cmp"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/internal/stock"
	"github.com/rove-agents/rove/mts/link/stream"
)

const (
	defaultCost = 1000
	// beat is as long as it may be: each is a row, and a connection outlasts five missed ones.
	beat = 5 * time.Second
)

// settings are the keys of a "database" link in a society file.
type settings struct {
	// Cost is 1000 by default, which makes the link a stand-by for any direct one.
	Cost *int `json:"cost"`
	// KeyStore and TrustStore name the certificates with which rows are encrypted.
	// The secret stands in for them. With neither, rows are in clear.
	KeyStore   string `json:"keystore"`
	TrustStore string `json:"truststore"`
}

// Check refuses settings that no link could have.
func (s settings) Check() error { return stock.CheckCost(s.Cost) }

// Plugin returns the link type "database".
func Plugin() mts.Plugin[mts.Link] { return mts.NewPlugin("database", create) }

// create touches nothing, so that a database that is away does not hold up a node's start.
func create(s settings, env mts.Env) (mts.Link, error) {
	source := sqldb.Source{File: env.Database, Society: env.Society}
	switch {
	case env.Database == "":
		return nil, errors.New("the node has no database: set the society's database, or give the nodes one data folder")
	case strings.Contains(env.Database, "://"):
		source.File, source.URL = "", env.Database
	}
	l := &link{exchange: newExchange(source, env.Logger), peers: map[string]*peer{}}
	config := stream.Config{
		Type: "database", Cost: *cmp.Or(s.Cost, new(defaultCost)), Beat: beat,
		Listener: l.exchange, Address: l.exchange.self.String(), Dial: l.exchange.dial,
	}
	if s.KeyStore != "" || s.TrustStore != "" || len(env.Secrets.All()) > 0 {
		config.HideCertificate = s.KeyStore == ""
		var err error
		if config.TLS, err = env.Credentials(s.KeyStore, s.TrustStore); err != nil {
			return nil, err
		}
	}
	l.streamLink = stream.New(env, config).(streamLink)
	return l, nil
}

type streamLink interface {
	mts.Streamer
	mts.Encrypter
	mts.Borrower
}

// link is unusable while its database is, and yet keeps its connections, so that
// what was stored for them arrives afterwards.
type link struct {
	streamLink
	exchange *exchange

	mu    sync.Mutex
	peers map[string]*peer
}

func (l *link) Start(in mts.Inlet) {
	l.streamLink.Start(in)
	l.exchange.start(func() {
		for _, node := range l.keptWaiting() {
			in.Connected(node)
		}
	})
}

// keptWaiting returns the connected peers that were unusable for want of the database.
func (l *link) keptWaiting() (nodes []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for node, p := range l.peers {
		if p.refused.Swap(false) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (l *link) SetAddress(node string, run uint64, address string) {
	l.streamLink.SetAddress(node, run, address)
	if m, err := parseAddress(address); err == nil { // otherwise a dial says what is wrong
		l.exchange.moved(node, m)
	}
}

func (l *link) Peer(node string) mts.Peer {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.peers[node] == nil {
		l.peers[node] = &peer{Reporter: l.streamLink.Peer(node).(mts.Reporter), exchange: l.exchange}
	}
	return l.peers[node]
}

func (l *link) Close() error {
	defer l.exchange.stop() // last, to store the farewells
	return l.streamLink.Close()
}

type peer struct {
	mts.Reporter
	exchange *exchange
	refused  atomic.Bool
}

func (p *peer) Cost() int {
	cost := p.Reporter.Cost()
	if cost != mts.Unusable && p.exchange.problem() != nil {
		// The second look catches a recovery that came too soon to see the mark.
		if p.refused.Store(true); p.exchange.problem() != nil {
			return mts.Unusable
		}
	}
	return cost
}

func (p *peer) Report() mts.PeerReport {
	report := p.Reporter.Report()
	if err := p.exchange.problem(); err != nil {
		report.Problem = err.Error()
	}
	return report
}
