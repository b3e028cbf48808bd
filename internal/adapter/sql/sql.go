// Package sql is BizTalk's SQL and WCF-SQL adapters, for five kinds of database, made exactly-once.
//
// Both directions do their work in a transaction that stays open while the engine stores what it
// came to, together with a proof by which anyone can later ask whether it was committed:
//
//	source.go, rows.go     a poll, and result sets as XML
//	returning.go           UPDATE ... RETURNING for a database that lacks it
//	target.go, work.go     a batch, and the bad messages in it
//	table.go, call.go, statement.go, wcf.go, updategram.go   what a message may ask for
//	database.go, proof.go  connections, transactions, and what became of one
//	dialect.go             what the databases do differently, each of which has a file
package sql

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/sheaf-engine/sheaf/internal/adapter"
)

// Name is the adapter's in BizTalk.
const Name = "SQL"

// An Adapter makes the sources and targets of one application. None connects until it is used.
type Adapter struct {
	resolve   func(path string) string
	log       *slog.Logger
	databases []*database
}

// New returns an adapter that finds SQLite's files with resolve.
func New(resolve func(path string) string, log *slog.Logger) *Adapter {
	return &Adapter{resolve: resolve, log: log}
}

// Close lets go of the connections that are idle.
func (a *Adapter) Close() {
	for _, db := range a.databases {
		db.closeIdle()
	}
}

// holder finds a database that can be asked about a proof. The location or port that made it may have been renamed since.
func (a *Adapter) holder(p *proof, own *database) *database {
	for i := 0; (own == nil || own.shown != p.Address) && i < len(a.databases); i++ {
		if a.databases[i].shown == p.Address {
			return a.databases[i]
		}
	}
	return own
}

// committed says what became of a transaction that is no longer open here. The error is InDoubt if that can never be known.
func (a *Adapter) committed(ctx context.Context, p *proof, own *database) (bool, error) {
	db := a.holder(p, own)
	switch {
	case p.Moot:
		return true, nil
	case db == nil:
		return false, adapter.InDoubt.Wrap(fmt.Errorf("%s is no longer configured", p.Address))
	}
	return db.committed(ctx, p)
}

// dropReceipt tidies up after a proof.
func (a *Adapter) dropReceipt(ctx context.Context, p *proof, own *database) error {
	if db := a.holder(p, own); db != nil && p.Receipt != "" {
		return db.dropReceipt(ctx, p)
	}
	return nil
}
