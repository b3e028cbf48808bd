package broker_test

import (
	"context"
	"errors"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/adaptertest"
	"github.com/sheaf-engine/sheaf/internal/adapter/broker"
)

func TestNoLotOvertakesOneThatFailed(t *testing.T) {
	commits, acknowledged, full := 0, 0, errors.New("full")
	inbox := &adaptertest.Inbox{Before: func(context.Context) error {
		if commits++; commits == 3 {
			return full
		}
		return nil
	}}
	var relay broker.Relay
	for _, body := range numbered(0, 6) {
		_ = relay.Put(t.Context(), inbox, []adapter.Offer{broker.Offer(body, []byte(body))}, func() error { acknowledged++; return nil })
	}
	if err, got := relay.Wait(), inbox.Inputs(); !errors.Is(err, full) || acknowledged != 2 || len(got) != 2 || got[0].Content != "0" || got[1].Content != "1" {
		t.Errorf("got %v, with %d acknowledged of %v", err, acknowledged, got)
	}
}
