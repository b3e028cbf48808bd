// Package messagebox is the durable store between receive ports and send ports.
//
// Records are stored once, in chunks. A delivery row says which records of a chunk
// are in which state for one subscriber, and is split when their fates part. Every
// method that returns without an error has synced what it wrote, but for those that jot.
//
// What is particular to SQLite or to PostgreSQL is in the files of that name and the migrations.
package messagebox

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Box is an open MessageBox. Goroutines may share it, and other processes may have it open too.
type Box struct {
	// Counterpart is as in message.Codec. Set it before reading any message.
	Counterpart func(*message.Property) *message.Property

	database
	readers chan *session
	writes  chan *write
	stopped chan struct{}
	cache   chunkCache
	// unsure is set while a commit whose answer was lost may still be on its way.
	unsure atomic.Bool
	// condemned is set once the database is known to be damaged.
	condemned atomic.Pointer[error]
	// previewed is its database, if that was opened with a preview.
	previewed *sqlite
}

// A database is SQLite or PostgreSQL.
type database interface {
	// String says where it is, with no password.
	String() string
	connect() (connection, error)
	// stash and lock begin a transaction that changes something. Only one of those at a time, in all processes, gets past lock.
	stash(*session, []*write)
	lock(*session)
	// chunkID returns one that is higher than that of any chunk that was stored before the transaction began.
	chunkID(*session) int64
	// usage returns the bytes in use, and those that are known to be free for use again.
	usage(*session) (used, spare int64)
	room(b *Box, limit int64, need int) error
	running(*Box) bool
	// vitals are two columns for a row of hosts: whether it is connected, and for how many milliseconds it has been silent.
	vitals() string
	// advice is what to do about a write that failed.
	advice() string
	close() error
}

//go:embed migrations
var migrations embed.FS

// ErrNoStore means that the application has never run.
var ErrNoStore = errors.New("the application has no MessageBox yet, as it has never run")

// Own opens the MessageBox for an engine, making it or bringing it up to date if need be.
// The address is a folder, or the URL of a PostgreSQL database.
func Own(address string) (*Box, error) { return openAs(anEngine, address) }

// Open opens a MessageBox for an operator, whether or not an engine is running with it.
func Open(address string) (*Box, error) {
	b, err := openAs(anOperator, address)
	if err != nil {
		return nil, err
	}
	var barred error
	if err = b.read(func(s *session) { barred = s.barred() }); barred != nil {
		err = fmt.Errorf("cannot open the MessageBox in %s: %w", b, barred)
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

type role int

const (
	anEngine role = iota
	anOperator
)

func openAs(r role, address string) (*Box, error) {
	open, readers := openSQLite, 3
	if strings.Contains(address, "://") {
		open, readers = openPostgres, 4
	}
	db, err := open(r, address)
	if err != nil {
		return nil, err
	}
	b := &Box{database: db, readers: make(chan *session, readers), writes: make(chan *write, 256), stopped: make(chan struct{})}
	for range readers {
		b.readers <- &session{db: db}
	}
	go b.writer()
	if err := b.classifyAll(); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	if q, ok := db.(*sqlite); ok && q.copied != nil {
		b.previewed = q
	}
	return b, nil
}

func newerFormat(has, knows int64) error {
	return fmt.Errorf("it has format %d, and this sheaf knows formats up to %d; use the newer sheaf that wrote it", has, knows)
}

func olderFormat(has, wants int64) error {
	return fmt.Errorf("it has format %d, as an older sheaf is running with it, and this one uses %d; use that one, or stop it first", has, wants)
}

// Close waits for nothing: every call must have returned.
func (b *Box) Close() error {
	close(b.writes)
	<-b.stopped
	for range cap(b.readers) {
		(<-b.readers).close()
	}
	return b.close()
}

// Running reports whether an engine has the MessageBox.
func (b *Box) Running() bool { return b.running(b) }

// ErrFull is why input is left at its source.
var ErrFull = errors.New("the MessageBox is full")

// Room fails with ErrFull if the store holds limit bytes, unless that is zero, or if it can tell that
// writing need more would leave its disk nearly full. What is left there lets ports record their deliveries.
func (b *Box) Room(limit int64, need int) error {
	if damage := b.condemned.Load(); damage != nil {
		return *damage
	}
	return b.room(b, limit, need)
}

func overLimit(limit int64) error {
	return fmt.Errorf("%w: it has reached max_store_size, %s; input waits until messages are delivered or terminated", ErrFull, humanize.IBytes(uint64(limit)))
}

// read runs queries, each of which sees the store as it is then.
func (b *Box) read(queries func(*session)) error {
	if err := b.leavePreview(reading); err != nil {
		return err
	}
	if b.unsure.Load() { // one write at a time is made, so after another that one's fate is known
		if err := b.write(func(*session) {}); err != nil {
			return err
		}
	}
	s := <-b.readers
	defer func() { b.readers <- s }()
	s.reset()
	if queries(s); s.err != nil {
		return cmp.Or(b.condemn(s.err), fmt.Errorf("cannot read the MessageBox in %s: %w", b, s.err))
	}
	return nil
}

// snapshot is read for queries that must agree with each other.
func (b *Box) snapshot(queries func(*session)) error {
	return b.read(func(s *session) { s.transaction(reading, func() { queries(s) }) })
}
