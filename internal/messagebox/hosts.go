package messagebox

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Host is an engine, from when it joins until it leaves or is given up for dead. Its ID is never used again, so it is the fence of its leases.
type Host struct {
	ID string

	box   *Box
	space string
	pulse *pulse // nil in SQLite, where it is alone
}

// An Offer is what a host can work for.
type Offer struct {
	// Settings is a digest of its sheaf.yaml.
	Settings string
	// Posts are the names of its locations, ports, processes and aggregators.
	Posts []string
	// Units has a name for each set of leases that goes to one host.
	Units []string
	// Once means that it will leave as soon as it has nothing to do.
	Once bool
	// Again means that it has been running, and is only joining once more.
	Again bool
	// Space is set by Join, to say where its process number holds.
	Space string
}

// A HostReport is a running engine.
type HostReport struct {
	ID string `json:"id"`
	// Name is its machine's.
	Name    string    `json:"name"`
	PID     int64     `json:"pid"`
	Started time.Time `json:"started"`
	Seen    time.Time `json:"seen"`
	// Settings is a digest of its sheaf.yaml, by which hosts that differ can be told.
	Settings string `json:"settings"`
	// Owns is what it alone works for, and Shares what other hosts do too.
	Owns   []string `json:"owns"`
	Shares []string `json:"shares"`
}

func (h *HostReport) String() string { return fmt.Sprintf("%s (process %d)", h.Name, h.PID) }

// A Peer is a host as the others see it.
type Peer struct {
	HostReport
	Offer Offer
	// Well means that it is connected, and has been heard from lately.
	Well bool

	slot      int64
	connected bool
	silence   time.Duration
}

// Hosts returns those that are running, oldest first. A store in SQLite has at most one.
func (b *Box) Hosts() (hosts []HostReport, err error) {
	if !b.Running() {
		return nil, nil
	}
	err = b.snapshot(func(s *session) {
		type holding struct{ name, sharer, host string }
		held, row := map[holding]bool{}, holding{}
		for range s.rows("SELECT name, sharer, host FROM leases", nil, &row.name, &row.sharer, &row.host) {
			held[row] = true
		}
		for _, p := range s.peers() {
			for _, name := range p.Offer.Posts {
				if held[holding{name, "", p.ID}] {
					p.Owns = append(p.Owns, name)
				} else if held[holding{name, p.ID, p.ID}] {
					p.Shares = append(p.Shares, name)
				}
			}
			hosts = append(hosts, p.HostReport)
		}
	})
	return hosts, err
}

func (s *session) peers() (all []Peer) {
	var p Peer
	var silence int64
	for range s.rows("SELECT id, name, pid, slot, offer, started, seen, "+s.db.vitals()+" FROM hosts ORDER BY started, id", nil,
		&p.ID, &p.Name, &p.PID, &p.slot, asJSON[Offer]{&p.Offer}, millis{&p.Started}, millis{&p.Seen}, &p.connected, &silence) {
		p.Settings, p.silence = p.Offer.Settings, time.Duration(silence)*time.Millisecond
		p.Well = p.connected && p.silence < doubtAfter
		all = append(all, p)
	}
	return all
}

// Offered reports whether a post may be that of a running host, or of the one that started last. So
// while sheaf.yaml is changed host by host, nothing counts as gone that either the old or the new has.
func (b *Box) Offered(post string) bool {
	var posts []string
	err := b.snapshot(func(s *session) {
		s.row("SELECT posts FROM counters", nil, asJSON[[]string]{&posts})
		for _, p := range s.peers() {
			posts = append(posts, p.Offer.Posts...)
		}
	})
	return err != nil || slices.Contains(posts, post)
}

// Join enters an engine among the hosts. In SQLite it replaces the last, which the lock has proved dead.
func (b *Box) Join(offer Offer) (*Host, error) {
	number := rand.Int64()
	h := &Host{ID: strconv.FormatInt(number, 16), box: b}
	name, _ := os.Hostname() // without one it is only harder to tell in status
	h.space = processSpace(name)
	offer.Space = h.space
	if p, shared := b.database.(*postgres); shared {
		var err error
		if h.pulse, err = newPulse(p, h.ID, number); err != nil {
			return nil, fmt.Errorf("cannot open the MessageBox in %s: %w", b, err)
		}
	}
	var refusal error
	var slot int64
	start := time.Now()
	err := b.submit(&write{jotted: true, change: func(s *session) { // the taking of its leases is synced
		if h.pulse == nil {
			s.dismissAll()
		}
		peers := s.peers()
		if refusal = cmp.Or(s.barred(), s.admits(peers, &offer)); refusal != nil {
			return
		}
		for slot = rand.Int64N(message.Slots); slices.ContainsFunc(peers, func(p Peer) bool { return p.slot == slot }); {
			slot = (slot + 1) % message.Slots
		}
		if len(peers) == 0 {
			s.exec("DELETE FROM leases")
		} else if !offer.Again && !slices.ContainsFunc(peers, func(p Peer) bool { return p.connected }) {
			s.exec("UPDATE leases SET due = 0") // times that were missed while no host ran are not made up
		}
		if !offer.Again {
			s.exec("UPDATE counters SET posts = ?", asJSON[[]string]{&offer.Posts})
		}
		now := time.Now()
		s.exec("INSERT INTO hosts VALUES (?, ?, ?, ?, ?, ?, ?)", h.ID, name, os.Getpid(), slot, asJSON[Offer]{&offer}, millis{&now}, millis{&now})
	}})
	if err == nil && refusal != nil {
		err = fmt.Errorf("cannot run with the MessageBox in %s: %w", b, refusal)
	}
	switch {
	case h.pulse == nil:
	case err != nil:
		h.pulse.conn.close()
	default:
		h.pulse.start(b, slot, start)
	}
	return h, err
}

// admits refuses another application that has been given the same store by mistake.
func (s *session) admits(peers []Peer, offer *Offer) error {
	const advice = "with no location or port in common with this one; give each application its own schema, as with ?schema=NAME in the URL"
	if len(peers) >= message.Slots {
		return fmt.Errorf("it has %d hosts, which is the most; stop one first", len(peers))
	}
	foreign := func(posts []string) bool {
		return len(offer.Posts) > 0 && len(posts) > 0 && !slices.ContainsFunc(posts, func(name string) bool { return slices.Contains(offer.Posts, name) })
	}
	for _, p := range peers {
		if p.connected && foreign(p.Offer.Posts) {
			return fmt.Errorf("%s is running another application there, %s", &p.HostReport, advice)
		}
	}
	if _, shared := s.db.(*postgres); !shared || offer.Again {
		return nil
	}
	var last []string
	if s.row("SELECT posts FROM counters", nil, asJSON[[]string]{&last}); foreign(last) &&
		s.row("SELECT 1 WHERE EXISTS (SELECT 1 FROM deliveries WHERE state = 'pending') OR EXISTS (SELECT 1 FROM receipts)", nil, new(int64)) {
		return fmt.Errorf("it has unfinished work of an application %s; or, if this is that one with new names, keep its %s for one run", advice, last[0])
	}
	return nil
}

// dismiss fences a host, and frees its work for the others.
func (s *session) dismiss(id string) {
	s.exec("DELETE FROM hosts WHERE id = ?", id)
	s.exec("UPDATE leases SET host = '' WHERE host = ?", id)
	s.exec("UPDATE attempts SET host = '' WHERE host = ?", id)
	s.exec("UPDATE interchanges SET state = 'discarded' WHERE state <> 'published' AND state = 'storing' AND host = ?", id)
	if s.row("SELECT 1 FROM hosts LIMIT 1", nil, new(int64)) { // which may have nothing to take
		s.loosenConvoys()
	}
	// The last host's troubles stay for status to show.
	s.exec("DELETE FROM leases WHERE host = '' AND sharer <> '' AND EXISTS (SELECT 1 FROM hosts)")
	s.exec("UPDATE leases SET trouble = '' WHERE host = '' AND trouble <> '' AND EXISTS (SELECT 1 FROM hosts)")
}

func (s *session) dismissAll() {
	for _, p := range append(s.peers(), Peer{}) { // what has no host is from before there were any
		s.dismiss(p.ID)
	}
}

func (h *Host) write(change func(*session)) error {
	return h.box.write(func(s *session) {
		if !s.row("SELECT 1 FROM hosts WHERE id = ?", with(h.ID), new(int64)) {
			s.fail(ErrFenced)
		}
		change(s)
	})
}

// Leave hands over at once. The host must have stopped working.
func (h *Host) Leave() error {
	if h.pulse == nil {
		return nil
	}
	defer h.pulse.stop()
	return h.box.write(func(s *session) { s.dismiss(h.ID) })
}

// A Survey is how things stand among the hosts.
type Survey struct {
	// Hosts are oldest first.
	Hosts []Peer
	// Held are the leases that one host has at a time, and which has each, by ID.
	Held map[string]string
	// Orphans means that some attempt has no host, and Busy that another host is at work on one.
	Orphans, Busy bool
	// Serial grows whenever messages are stored or shared out.
	Serial int64
	// Dismissed are the hosts that were given up for dead just now.
	Dismissed []Peer
}

// Survey dismisses the hosts that are dead, and reports on the rest.
func (h *Host) Survey() (v *Survey, err error) {
	look := func(s *session) {
		v = &Survey{Hosts: s.peers(), Held: map[string]string{}}
		s.row("SELECT serial, EXISTS (SELECT 1 FROM attempts WHERE host = ''), EXISTS (SELECT 1 FROM attempts WHERE host NOT IN ('', ?) AND NOT settled) "+
			"FROM counters", with(h.ID), &v.Serial, &v.Orphans, &v.Busy)
		var name, host string
		for range s.rows("SELECT name, host FROM leases WHERE sharer = '' AND host <> ''", nil, &name, &host) {
			v.Held[name] = host
		}
	}
	switch err := h.box.snapshot(look); {
	case err != nil:
		return nil, err
	case !slices.ContainsFunc(v.Hosts, func(p Peer) bool { return p.ID == h.ID }):
		return nil, ErrFenced
	case !slices.ContainsFunc(v.Hosts, h.outlives):
		return v, nil
	}
	err = h.write(func(s *session) {
		var dead []Peer
		for _, p := range s.peers() { // a heartbeat since the judgement saves it, as it will go on trusting its leases
			if h.outlives(p) && s.count("DELETE FROM hosts WHERE id = ? AND seen = ?", p.ID, millis{&p.Seen}) > 0 {
				s.dismiss(p.ID)
				dead = append(dead, p)
			}
		}
		look(s)
		v.Dismissed = dead
	})
	return v, err
}

// outlives reports whether another host is to be given up for dead.
func (h *Host) outlives(p Peer) bool {
	switch {
	case p.ID == h.ID:
		return false
	case !p.connected && p.Offer.Space == h.space && (p.PID == int64(os.Getpid()) || hasExited(int(p.PID))):
		return true
	case !h.pulse.steady(): // the others may be just about to come back too
		return false
	}
	return p.silence > dismissAfter || !p.connected && p.silence > dismissUnconnectedAfter
}

// errLapsed passes, unless the host has been dismissed meanwhile.
var errLapsed = errors.New("this host has not heard from it lately, so another may have taken over")

// Check fails if the host may have been dismissed. It asks nobody, so it can come before each step that the outside sees.
func (h *Host) Check() error {
	if h.pulse == nil || h.pulse.trusted() {
		return nil
	}
	return fmt.Errorf("%w to the MessageBox in %s: %w", ErrUnreachable, h.box, errLapsed)
}

// News is what a host hears. With neither field set, it is time for a Survey and to ask about Operations.
type News struct {
	// Ports have new messages.
	Ports []string `json:",omitzero"`
	// Missed means that there may have been news that it did not hear.
	Missed bool `json:",omitzero"`
}

// Listen has hear called, by one goroutine, with each piece of news. In SQLite there is none.
func (h *Host) Listen(hear func(News)) {
	if h.pulse != nil {
		h.pulse.hear.Store(&hear)
	}
}

// Tell lets the other hosts know soon that ports have new messages.
func (h *Host) Tell(ports map[string]bool) {
	if h.pulse != nil {
		h.pulse.tell(ports)
	}
}
