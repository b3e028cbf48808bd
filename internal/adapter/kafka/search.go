package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sheaf-engine/sheaf/internal/adapter"
)

// search stops a plan's producer for good, and takes out of unsure the messages that it had delivered.
// The rest were not delivered, unless it says why they may have been.
func (c *cluster) search(ctx context.Context, before *plan, unsure map[string]*adapter.Message) (doubt string, err error) {
	var options []kgo.Opt
	if before.Producer != "" {
		options = append(options, kgo.TransactionalID(before.Producer))
	}
	admin, err := c.client(options...)
	if err != nil {
		return "", err
	}
	defer admin.Close()
	if before.Producer != "" {
		if err := admin.identify(ctx); err != nil {
			return "", err
		}
	}
	for _, e := range before.Topics {
		why, err := c.searchTopic(ctx, admin, e, func(r *kgo.Record) bool {
			for _, h := range r.Headers {
				if h.Key == idHeader && unsure[string(h.Value)] != nil {
					if delete(unsure, string(h.Value)); before.Producer != "" { // a transaction is all or nothing
						clear(unsure)
					}
				}
			}
			return len(unsure) > 0
		})
		if _, missing := errors.AsType[missingTopic](err); missing {
			why = "has been deleted since"
		} else if isDenial(err) {
			why = "may not be read by this user to see whether it arrived"
		} else if err != nil {
			return "", err
		}
		if len(unsure) == 0 {
			return "", nil
		} else if why != "" {
			doubt = "topic " + e.Topic.Name + " " + why
		}
	}
	return doubt, nil
}

// searchTopic shows visit what has been committed to a topic since it ended, or says why that is not all there.
func (c *cluster) searchTopic(ctx context.Context, admin client, e ending, visit func(*kgo.Record) bool) (doubt string, err error) {
	now, err := admin.topic(ctx, e.Topic.Name)
	if err != nil {
		return "", err
	} else if now.ID != e.Topic.ID {
		return "", missingTopic(now.Name)
	}
	from, err := admin.offsets(ctx, now, logStart)
	if err != nil {
		return "", err
	}
	to, err := admin.offsets(ctx, now, logEnd)
	if err != nil {
		return "", err
	}
	absent := int64(0)
	for i := range from {
		ended := int64(0) // for a partition that is new
		if i < len(e.Ends) {
			ended = e.Ends[i]
		}
		from[i], absent = max(from[i], ended), absent+max(0, to[i]-ended)
	}
	more := true
	if err := c.scan(ctx, now.Name, from, to, kgo.ReadCommitted(), func(r *kgo.Record) bool { more = visit(r); return more }); err != nil || !more {
		return "", err
	}
	// With aborted records counted too, every offset has one unless retention or compaction has been at work.
	if err := c.scan(ctx, now.Name, from, to, kgo.ReadUncommitted(), func(*kgo.Record) bool { absent--; return true }); err != nil || absent == 0 {
		return "", err
	}
	return "has had records removed since", nil
}

// scan visits the records between two offsets of each partition, until visit returns false.
func (c *cluster) scan(ctx context.Context, name string, from, to []int64, level kgo.IsolationLevel, visit func(*kgo.Record) bool) error {
	starts, left := map[int32]kgo.Offset{}, map[int32]bool{}
	for i := range from {
		if from[i] < to[i] {
			starts[int32(i)], left[int32(i)] = kgo.NewOffset().At(from[i]), true
		}
	}
	if len(left) == 0 {
		return nil
	}
	consumer, err := c.consumer(map[string]map[int32]kgo.Offset{name: starts}, level)
	if err != nil {
		return err
	}
	defer consumer.Close()
	for len(left) > 0 {
		fetches, err := consumer.poll(ctx, c.Timeout, 0)
		if err != nil {
			return err
		} else if fetches.NumRecords() == 0 {
			return fmt.Errorf("topic %s could not be read to its end within %v to see what arrived; a transaction may be open", name, c.Timeout)
		}
		for r := range fetches.RecordsAll() {
			if r.Offset < to[r.Partition] && !visit(r) {
				return nil
			} else if r.Offset+1 >= to[r.Partition] && left[r.Partition] {
				delete(left, r.Partition)
				consumer.RemoveConsumePartitions(map[string][]int32{name: {r.Partition}})
			}
		}
	}
	return nil
}
