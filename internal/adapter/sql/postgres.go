package sql

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

var postgres = &dialect{
	name: "PostgreSQL", dial: dialPostgres, judge: judgePostgres,
	isolations: map[string]string{
		"read_committed": "READ COMMITTED", "repeatable_read": "REPEATABLE READ", "snapshot": "REPEATABLE READ", "serializable": "SERIALIZABLE",
	},
	polling: "repeatable_read",
	syntax:  syntax{opaque: opaque(`[Ee]'(?:[^'\\]|\\.|'')*'|` + standardOpaque), dollars: true, nested: true},
	mark:    func(text []byte, n int) []byte { return strconv.AppendInt(append(text, '$'), int64(n), 10) },
	quote:   `""`,

	savepoint: standardSavepoint, release: standardRelease, rollbackTo: standardRollback,
	rowsAtOnce: 128, paramsAtOnce: 65535, onConflict: true, defaults: "DEFAULT VALUES", identity: returning,
	special: `SELECT attname, CASE WHEN attgenerated <> '' THEN 'computed' ELSE 'identity' END FROM pg_attribute
		WHERE attrelid = :name::text::regclass AND CASE WHEN attnum > 0 AND NOT attisdropped THEN
		attgenerated <> '' OR pg_get_serial_sequence(:name, attname) IS NOT NULL END
		UNION ALL SELECT attname, 'required' FROM pg_attribute
		WHERE attrelid = :name::text::regclass AND attnum > 0 AND attnotnull AND NOT atthasdef AND attidentity = ''`,
	unmatched: "SQLSTATE 42883",
	signing:   "SET LOCAL application_name = 'sheaf %s'",
	signed:    "SELECT pid FROM pg_stat_activity WHERE application_name = 'sheaf %s' AND datname = current_database() AND usename = session_user",
	kill:      "SELECT pg_terminate_backend(%s)",
	signature: `SELECT a.name, CASE WHEN a.mode IN ('o', 't') THEN 'OUT' WHEN a.mode = 'b' THEN 'INOUT' ELSE 'IN' END, '',
		CASE p.prokind WHEN 'p' THEN 'PROCEDURE' ELSE 'FUNCTION' END
		FROM pg_proc p LEFT JOIN LATERAL unnest(p.proargnames, p.proargmodes) a(name, mode) ON true WHERE p.oid = :name::text::regproc`,
	call: func(c *call) []statement {
		var list []string
		for _, p := range c.parameters {
			if p.given {
				list = append(list, c.quoted(p.name)+" => "+c.bind(p.value))
			} else if p.out && !c.function {
				list = append(list, c.quoted(p.name)+" => NULL")
			}
		}
		verb := "CALL "
		if c.function {
			verb = "SELECT * FROM "
		}
		return []statement{c.statement(verb + c.written + "(" + strings.Join(list, ", ") + ")")}
	},
}

func judgePostgres(err error) trouble {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || e.SeverityUnlocalized != "ERROR" || len(e.Code) != 5 {
		return lost
	}
	switch e.Code[:2] {
	case "40":
		return contended
	case "08", "25", "28", "53", "55", "57", "58", "XX":
		return busy
	case "0A", "26", "2D", "3D", "3F", "42":
		if e.Code != "428C9" && !strings.Contains(e.Message, "row-level security") { // these depend on the row
			return wrong
		}
	}
	return bad
}

var postgresTypes = map[uint32]kind{
	16: boolean, 17: binary, 20: integer, 21: integer, 23: integer, 25: textual, 142: markup, 700: float, 701: float, 1042: textual, 1043: textual,
	1082: date, 1083: clock, 1114: dateTime, 1184: zoned, 1266: clock, 1700: decimal, 1790: cursor, 2950: guid,
}

// postgresConn speaks the protocol's text form, in which every type is exact and needs no decoding.
type postgresConn struct {
	*pgconn.PgConn
	prepared map[string]*pgconn.StatementDescription
	bases    map[uint32]uint32 // of types

	batch  *pgconn.Batch
	queued int                       // bytes in batch
	flight *pgconn.MultiResultReader // of a batch that the server works on while the next is made

	params  [][]byte
	formats []int16
}

func dialPostgres(a *address) (func(context.Context) (conn, error), error) {
	u := a.URL
	u.Path = cmp.Or(u.Path, "/") // with neither host nor path it would lose its //, and its options would be passed over
	settings, err := pgconn.ParseConfig(u.String())
	if e, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		e.ConnString = a.shown
	}
	if err != nil {
		return nil, err
	}
	settings.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend { // its own buffer takes a system call for every 8 KiB
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, 256<<10), w)
	}
	settings.RuntimeParams["client_encoding"] = "UTF8"
	settings.RuntimeParams["application_name"] = cmp.Or(settings.RuntimeParams["application_name"], "sheaf")
	return func(ctx context.Context) (conn, error) {
		c, err := pgconn.ConnectConfig(ctx, settings)
		if err != nil { // which has a line for each try, with TLS and without
			text := cmp.Or(errors.Unwrap(err), err).Error()
			if strings.Contains(text, "received unexpected message") {
				text = "the answer is not PostgreSQL's; check the port and the URL's scheme"
			}
			return nil, errors.New(text[strings.LastIndexByte(text, '\n')+1:])
		}
		return &postgresConn{PgConn: c, prepared: map[string]*pgconn.StatementDescription{}, bases: map[uint32]uint32{}}, nil
	}, nil
}

// A commit that the server could forget would double a poll's rows, or lose a port's.
const postgresSettings = `; SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601; SET LOCAL bytea_output = hex; SET LOCAL extra_float_digits = 3;
	SELECT set_config('synchronous_commit', 'local', true) WHERE current_setting('synchronous_commit') = 'off'`

func (c *postgresConn) begin(ctx context.Context, isolation string) error {
	text := "BEGIN"
	if isolation != "" {
		text += " ISOLATION LEVEL " + isolation
	}
	if text += postgresSettings; len(c.prepared) > 0 {
		text += "; DEALLOCATE ALL"
		clear(c.prepared)
	}
	return c.Exec(ctx, text).Close()
}

func (c *postgresConn) end(ctx context.Context, commit bool) error {
	text := "ROLLBACK"
	if commit {
		text = "COMMIT"
	}
	_, err := c.run(ctx, statement{text: text}, nil)
	return err
}

func (c *postgresConn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.Close(ctx) // the server rolls back either way
}

func (c *postgresConn) describe(ctx context.Context, text string) ([]column, error) {
	about, err := c.Prepare(ctx, "", text, nil)
	if err != nil {
		return nil, err
	}
	return postgresColumns(about.Fields), nil
}

func postgresColumns(fields []pgconn.FieldDescription) (columns []column) {
	for _, f := range fields {
		if f.Name == "?column?" {
			f.Name = ""
		}
		columns = append(columns, column{f.Name, postgresTypes[f.DataTypeOID]})
	}
	return columns
}

func (c *postgresConn) prepare(ctx context.Context, text string) (*pgconn.StatementDescription, error) {
	if err := c.drain(ctx); err != nil {
		return nil, err
	}
	if len(c.prepared) == mostPrepared {
		clear(c.prepared)
		if err := c.Exec(ctx, "DEALLOCATE ALL").Close(); err != nil {
			return nil, err
		}
	}
	about, err := c.Prepare(ctx, "sheaf"+strconv.Itoa(len(c.prepared)), text, nil)
	if err != nil {
		return nil, err
	}
	c.prepared[text] = about
	for i := range about.ParamOIDs {
		if about.ParamOIDs[i], err = c.baseType(ctx, about.ParamOIDs[i]); err != nil {
			return nil, err
		}
	}
	return about, nil
}

// baseType sees through a domain, as the server does for the columns of a result but not for parameters.
func (c *postgresConn) baseType(ctx context.Context, oid uint32) (uint32, error) {
	const firstUserType = 16384
	if oid < firstUserType {
		return oid, nil
	}
	base, known := c.bases[oid]
	if !known {
		g := new(grid)
		if _, err := c.run(ctx, statement{text: fmt.Sprint("SELECT typbasetype FROM pg_type WHERE oid = ", oid)}, g); err != nil {
			return 0, err
		}
		n, _ := strconv.ParseUint(g.first(), 10, 32) // zero if it is no domain
		base, c.bases[oid] = uint32(n), uint32(n)
	}
	return c.baseType(ctx, base)
}

// bind fills params and formats by the types that the server expects, and returns the prepared statement's name.
func (c *postgresConn) bind(ctx context.Context, s statement) (name string, err error) {
	about := c.prepared[s.text]
	if about == nil {
		if about, err = c.prepare(ctx, s.text); err != nil {
			return "", err
		}
	}
	if len(about.ParamOIDs) != len(s.args) {
		return "", wrongf("write each parameter as :name")
	}
	c.params, c.formats = c.params[:0], c.formats[:0]
	for i, v := range s.args {
		wanted := postgresTypes[about.ParamOIDs[i]]
		if v.kind == untyped {
			if v, err = v.as(wanted); err != nil {
				return "", err
			}
		}
		format := int16(0)
		if v.kind == binary && (wanted == binary || wanted == textual) {
			format = 1
		}
		c.params, c.formats, c.queued = append(c.params, v.text), append(c.formats, format), c.queued+len(v.text)+8
	}
	return about.Name, nil
}

func (c *postgresConn) queue(ctx context.Context, s statement) error {
	name, err := c.bind(ctx, s)
	if err != nil {
		return err
	}
	if c.batch == nil {
		c.batch = new(pgconn.Batch)
	}
	if c.batch.ExecPrepared(name, c.params, c.formats, nil); c.queued < 64<<10 {
		return nil
	}
	return c.launch(ctx)
}

// launch waits for the batch in flight, and sends the next.
func (c *postgresConn) launch(ctx context.Context) (err error) {
	if c.flight != nil {
		err = c.flight.Close()
	}
	if c.flight = nil; err == nil && c.batch != nil {
		c.flight = c.ExecBatch(ctx, c.batch)
	}
	c.batch, c.queued = nil, 0
	return detailed(err)
}

func (c *postgresConn) drain(ctx context.Context) error {
	if err := c.launch(ctx); err != nil {
		return err
	}
	return c.launch(ctx)
}

func (c *postgresConn) run(ctx context.Context, s statement, out results) (int64, error) {
	if strings.HasPrefix(s.text, "ROLLBACK") {
		c.batch = nil
		_ = c.drain(ctx) // whatever it did is undone
	} else if err := c.drain(ctx); err != nil {
		return 0, err
	}
	var r *pgconn.ResultReader
	if len(s.args) == 0 {
		r = c.ExecParams(ctx, s.text, nil, nil, nil, nil)
	} else if name, err := c.bind(ctx, s); err != nil {
		return 0, err
	} else {
		r = c.ExecPrepared(ctx, name, c.params, c.formats, nil)
	}
	cursors, err := readPostgres(r, out)
	tag, closeErr := r.Close()
	if err = cmp.Or(err, detailed(closeErr)); err == nil && s.text == "COMMIT" && tag.String() != "COMMIT" {
		err = refusal{errors.New("the transaction was rolled back"), busy}
	}
	for i := 0; err == nil && i < len(cursors); i++ {
		name := `"` + strings.ReplaceAll(cursors[i], `"`, `""`) + `"`
		if _, err = c.run(ctx, statement{text: "FETCH ALL IN " + name}, out); err == nil {
			_, err = c.run(ctx, statement{text: "CLOSE " + name}, nil)
		}
	}
	return tag.RowsAffected(), err
}

// detailed adds what the server says of the row at fault.
func detailed(err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Detail != "" && strings.HasPrefix(e.Code, "2") {
		return fmt.Errorf("%w: %.300s", err, strings.TrimSuffix(e.Detail, "."))
	}
	return err
}

// readPostgres passes on a result set, unless it holds cursors, which is how a procedure returns rows.
func readPostgres(r *pgconn.ResultReader, out results) (cursors []string, err error) {
	columns := postgresColumns(r.FieldDescriptions())
	if out == nil || len(columns) == 0 || r.FieldDescriptions()[0].DataTypeOID == voidType {
		return nil, nil
	}
	opened := slices.ContainsFunc(columns, func(c column) bool { return c.kind == cursor })
	if !opened {
		err = out.set(columns)
	}
	row, scratch := make([]value, len(columns)), make([]byte, 0, 256)
	for err == nil && r.NextRow() {
		scratch = scratch[:0]
		for i, text := range r.Values() {
			k := columns[i].kind
			if from := len(scratch); k == cursor && text != nil {
				cursors = append(cursors, string(text))
			} else if k >= float && text != nil {
				scratch = appendPostgres(scratch, text, k)
				text = scratch[from:]
			}
			row[i] = value{text, k}
		}
		if !opened {
			err = out.row(row)
		}
	}
	return cursors, err
}

const voidType = 2278

// appendPostgres respells a value. What XML Schema cannot spell, such as infinity or a year BC, stays as it is.
func appendPostgres(dst, text []byte, k kind) []byte {
	from := len(dst)
	switch n := len(text); {
	case k == boolean:
		return strconv.AppendBool(dst, text[0] == 't')
	case k == binary:
		dst, _ = hex.AppendDecode(dst, text[2:]) // begin has asked for hex
		return dst
	case k == float && text[n-1] == 'y':
		return append(append(dst, bytes.TrimSuffix(text, []byte("Infinity"))...), "INF"...)
	case k == float && bytes.IndexByte(text, 'e') > 0:
		f, _ := strconv.ParseFloat(string(text), 64) // the server wrote it
		return appendFloat(dst, f, k, 64)
	case k == clock && (text[n-3] == '+' || text[n-3] == '-'):
		return append(append(dst, text...), ":00"...)
	case k < dateTime || text[n-1] > '9':
		return append(dst, text...)
	case k == zoned && string(text[n-3:]) == "+00":
		dst = append(append(dst, text[:n-3]...), 'Z')
	case k == zoned:
		layout := dateLayout + " 15:04:05" + "-07:00:00"[:min(9, n-bytes.LastIndexAny(text, "+-"))]
		if t, err := time.Parse(layout, string(text)); err == nil {
			return t.UTC().AppendFormat(dst, time.RFC3339Nano)
		}
		fallthrough
	default:
		dst = append(dst, text...)
	}
	joinDateTime(dst[from:])
	return dst
}
