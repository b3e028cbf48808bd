package sql

import (
	"context"
	"fmt"
	"time"
)

// A host that is paused or cut off keeps its transactions open, with their locks, and nobody can say whether they will
// commit. So each host signs its transactions, and whichever takes over ends the sessions that bear that signature.

// Sign marks later transactions as those of a host, whose ID is letters and digits.
func (a *Adapter) Sign(host string) {
	for _, db := range a.databases {
		db.host.Store(&host)
	}
}

func (db *database) sign(ctx context.Context, c conn) error {
	host := db.host.Load()
	if host == nil || db.signing == "" {
		return nil
	}
	if _, err := c.run(ctx, statement{text: fmt.Sprintf(db.signing, *host)}, nil); err != nil && db.troubleOf(err) == lost {
		return err
	}
	return nil // one that will not have it, such as a Galera cluster, goes without
}

// Evict rolls back what a host has left open, in each database that allows it.
func (a *Adapter) Evict(ctx context.Context, host string) {
	done := map[string]bool{}
	for _, db := range a.databases {
		if url := db.URL.String(); db.signing != "" && !done[url] {
			done[url] = true
			db.evict(ctx, host)
		}
	}
}

func (db *database) evict(ctx context.Context, host string) {
	for wait := time.Second; ; wait *= 2 {
		g, err := db.alone(ctx, statement{text: fmt.Sprintf(db.signed, host)})
		for i := 0; err == nil && i < len(g.rows); i++ {
			_, err = db.alone(ctx, statement{text: fmt.Sprintf(db.kill, g.rows[i][0])})
		}
		if err == nil || ctx.Err() != nil {
			return
		} else if wait > 8*time.Second {
			db.log.Warn("could not end the sessions of a host that has gone; they may hold locks", "cause", db.blame(err).Error())
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}

// LetGo implements adapter.BatchKeeper.
func (t *Target) LetGo(batchID string) { t.release(batchID).rollback() }
