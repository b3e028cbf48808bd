package messagebox

import "time"

// A Subject is something that an operator can stop and start.
type Subject struct {
	Kind SubjectKind
	// Name is a send port's, or a location's as Port/Location.
	Name string
}

func (s Subject) String() string {
	if s.Kind == ReceiveLocation {
		return "receive location " + s.Name
	}
	return Queue{Sending, s.Name}.String()
}

// A SubjectKind tells apart subjects of one name.
type SubjectKind string

// The kinds.
const (
	ReceiveLocation SubjectKind = "location"
	SendPort        SubjectKind = "port"
)

// A Control is what operators have asked of a subject. It outlasts a restart.
type Control struct {
	Stopped bool
	// Poll is set until a location begins the poll that was asked for.
	Poll bool
}

// Controls returns those that are not the zero value.
func (b *Box) Controls() (map[Subject]Control, error) {
	all := map[Subject]Control{}
	return all, b.read(func(s *session) {
		var what Subject
		var c Control
		for range s.rows("SELECT kind, name, stopped, poll FROM controls WHERE stopped OR poll", nil, &what.Kind, &what.Name, &c.Stopped, &c.Poll) {
			all[what] = c
		}
	})
}

// SetStopped stops or starts subjects, and calls off any poll that they have not begun.
func (b *Box) SetStopped(c *Change, subjects []Subject, stopped bool) error {
	return b.operate(c, func(s *session, _ time.Time) int64 {
		for _, what := range subjects {
			s.exec("INSERT INTO controls VALUES (?, ?, ?, FALSE) ON CONFLICT (kind, name) DO UPDATE SET stopped = excluded.stopped, poll = FALSE",
				what.Kind, what.Name, stopped)
		}
		return int64(len(subjects))
	})
}

// PollNow has locations that are not stopped poll, whatever their schedules and windows.
func (b *Box) PollNow(c *Change, subjects []Subject) error {
	return b.operate(c, func(s *session, _ time.Time) int64 {
		for _, what := range subjects {
			s.exec("INSERT INTO controls VALUES (?, ?, FALSE, TRUE) ON CONFLICT (kind, name) DO UPDATE SET poll = NOT controls.stopped", what.Kind, what.Name)
		}
		return int64(len(subjects))
	})
}

// TakePoll reports whether a poll was still asked for, which from now on it is not.
func (l *Lease) TakePoll(what Subject) (asked bool, err error) {
	err = l.write(func(s *session, _ time.Time) {
		if asked = s.count("UPDATE controls SET poll = FALSE WHERE kind = ? AND name = ? AND poll", what.Kind, what.Name) > 0; asked {
			s.exec(noteOperation)
		}
	})
	return asked, err
}
