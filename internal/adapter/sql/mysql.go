package sql

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"
)

var mySQL = &dialect{
	name: "MySQL", dial: dialMySQL, judge: judgeMySQL,
	isolations: map[string]string{"read_committed": "READ COMMITTED", "repeatable_read": "REPEATABLE READ", "serializable": "SERIALIZABLE"},
	polling:    "serializable", // below that, an UPDATE sees rows that the SELECT before it did not
	strict:     "SET SESSION sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')",
	syntax:     syntax{opaque: opaque(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?:--[ \t]|#)[^\n]*|` + "`[^`]*`")},
	mark:       questionMark, quote: "``",
	types: map[string]kind{"bit": bits, "time": untyped, "year": integer}, // a time there is a span, of up to 838 hours

	savepoint: standardSavepoint, rollbackTo: standardRollback,
	rowsAtOnce: 256, paramsAtOnce: 65535, defaults: "() VALUES ()", identity: "SELECT LAST_INSERT_ID()",
	special: `SELECT column_name, IF(extra LIKE '%auto_increment%', 'identity', 'computed') FROM information_schema.columns
		WHERE table_schema = COALESCE(:schema, DATABASE()) AND table_name = :object AND extra REGEXP 'auto_increment|(VIRTUAL|STORED) GENERATED'
		UNION ALL SELECT t.engine, 'untransactional' FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine
		WHERE table_schema = COALESCE(:schema, DATABASE()) AND table_name = :object AND e.transactions = 'NO'`,
	signature: `SELECT p.parameter_name, p.parameter_mode, p.data_type, 'PROCEDURE' FROM information_schema.routines r
		LEFT JOIN information_schema.parameters p ON p.specific_schema = r.routine_schema AND p.specific_name = r.specific_name AND p.routine_type = 'PROCEDURE'
		WHERE r.routine_schema = COALESCE(:schema, DATABASE()) AND r.routine_name = :object AND r.routine_type = 'PROCEDURE' ORDER BY p.ordinal_position`,
	signing: "DO GET_LOCK(CONCAT('sheaf %s ', CONNECTION_ID()), 0)",
	signed:  "SELECT id FROM information_schema.processlist WHERE IS_USED_LOCK(CONCAT('sheaf %s ', id)) IS NOT NULL",
	kill:    "KILL %s",
	call: func(c *call) (all []statement) {
		var list, outputs []string
		for i, p := range c.parameters {
			if variable := "@sheaf" + strconv.Itoa(i); p.out {
				all = append(all, statement{"SET " + variable + " = ?", []value{p.value}})
				list, outputs = append(list, variable), append(outputs, variable+" AS "+c.quoted(p.name))
			} else {
				list = append(list, c.bind(p.value)) // it has no defaults
			}
		}
		if all = append(all, c.statement("CALL "+c.written+"("+strings.Join(list, ", ")+")")); len(outputs) > 0 {
			all = append(all, statement{text: selectOutputs + strings.Join(outputs, ", ")})
		}
		return all
	},
}

const (
	lacksPrivilege = 1227
	cannotPrepare  = 1295
	commitsInside  = 1399 // XAER_RMFAIL
)

// isTemporaryInside goes by the text, since MariaDB has other uses for MySQL's newer numbers.
func isTemporaryInside(err error) bool {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && strings.Contains(e.Message, "xa_detach_on_prepare")
}

func judgeMySQL(err error) trouble {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	if errors.Is(err, mysql.ErrPktTooLarge) {
		return bad
	} else if !ok {
		return lost
	}
	switch state := string(e.SQLState[:2]); {
	case e.Number == 1153 || e.Number == 1118 || e.Number == 1172: // a packet or a row too large; too many rows
		return bad
	case state == "08" || state == "70" || e.Number == 1180:
		return lost
	case state == "42" || state == "3D" || state == "0A" || e.Number == commitsInside || isTemporaryInside(err):
		return wrong
	case state == "40" || e.Number == 1020 || e.Number == 1614:
		return contended
	// Full, read-only, out of memory, or locked for too long.
	case state == "25" || state == "XA" || state == "28",
		slices.Contains([]uint16{3, 1021, 1030, 1036, 1037, 1041, 1114, 1197, 1205, 1206, 1223, 1290, 1412, 1615, 1836, 3024, 3572}, e.Number):
		return busy
	}
	return bad
}

// mySQLConn runs XA transactions, in one phase. A procedure cannot commit those half way, as it can any other.
type mySQLConn struct {
	*driverConn
	xid string // empty where the server has no XA
}

// mySQLModes gives the driver's tls for what other clients call ssl-mode or useSSL.
var mySQLModes = map[string]string{
	"disable": "false", "disabled": "false", "prefer": "preferred", "require": "skip-verify", "required": "skip-verify",
	"verify_ca": "true", "verify-ca": "true", "verify_identity": "true", "verify-full": "true",
}

func dialMySQL(a *address) (func(context.Context) (conn, error), error) {
	query := a.Query()
	for key := range query {
		switch value := strings.ToLower(query.Get(key)); strings.ToLower(key) {
		case "sslmode", "ssl-mode", "ssl_mode", "ssl", "usessl":
			query.Set("tls", cmp.Or(query.Get("tls"), mySQLModes[value], value))
			query.Del(key)
		case "charset", "collation", "characterencoding": // in any but utf8mb4, the server puts ? for what it cannot spell
			if !strings.HasPrefix(value, "utf8mb4_") {
				query.Del(key)
			}
		}
	}
	socket := query.Get("socket")
	query.Del("socket")
	query.Set("tls", cmp.Or(query.Get("tls"), "preferred"))
	query.Set("maxAllowedPacket", cmp.Or(query.Get("maxAllowedPacket"), "0")) // which asks the server
	user, password := query.Get("user"), query.Get("password")
	query.Del("user")
	query.Del("password")
	server := "tcp(" + cmp.Or(a.Host, "localhost") + ")"
	if socket != "" {
		server = "unix(" + socket + ")"
	}
	settings, err := mysql.ParseDSN(server + "/?" + query.Encode())
	if err != nil {
		return nil, err
	}
	settings.Passwd, _ = a.User.Password()
	settings.User, settings.Passwd, settings.DBName = cmp.Or(a.User.Username(), user), cmp.Or(settings.Passwd, password), strings.TrimPrefix(a.Path, "/")
	settings.ParseTime, settings.ClientFoundRows, settings.Logger = false, true, new(mysql.NopLogger)
	connector, err := mysql.NewConnector(settings)
	return func(ctx context.Context) (conn, error) {
		c, err := connectDriver(ctx, a.dialect, connector, "SET autocommit = 1")
		if err != nil {
			return nil, err
		}
		// Only MySQL reads the comment. The setting allows temporary tables in an XA transaction, and takes a privilege that few users have.
		if err := c.exec(ctx, "/*!80029 SET xa_detach_on_prepare = OFF */"); err != nil && !errors.Is(err, &mysql.MySQLError{Number: lacksPrivilege}) {
			c.close()
			return nil, err
		}
		c.prepared, c.arg = map[string]*sql.Stmt{}, mySQLArg
		return &mySQLConn{driverConn: c}, nil
	}, err
}

// mySQLArg passes integers as such, since MySQL compares text with a number as floats.
func mySQLArg(v value) any {
	if v.kind == integer || v.kind == bits || v.kind == boolean {
		if n, err := strconv.ParseInt(string(v.text), 10, 64); err == nil {
			return n
		} else if n, err := strconv.ParseUint(string(v.text), 10, 64); err == nil {
			return n
		}
	}
	return nil
}

func (c *mySQLConn) begin(ctx context.Context, isolation string) error {
	if c.forget(); isolation != "" {
		if err := c.exec(ctx, "SET TRANSACTION ISOLATION LEVEL "+isolation); err != nil {
			return err
		}
	}
	c.xid = "'sheaf " + rand.Text() + "'"
	err := c.exec(ctx, "XA START "+c.xid)
	if err != nil && judgeMySQL(err) != lost { // as in a Galera cluster
		c.xid, err = "", c.exec(ctx, "START TRANSACTION")
	}
	return err
}

func (c *mySQLConn) end(ctx context.Context, commit bool) error {
	verb, how := "ROLLBACK", ""
	if commit {
		verb, how = "COMMIT", " ONE PHASE"
	}
	if c.xid == "" {
		return c.exec(ctx, verb)
	} else if err := c.exec(ctx, "XA END "+c.xid); err != nil {
		return err
	}
	return c.exec(ctx, "XA "+verb+" "+c.xid+how)
}

func (c *mySQLConn) queue(ctx context.Context, s statement) error {
	_, err := c.run(ctx, s, nil)
	return err
}

func (c *mySQLConn) run(ctx context.Context, s statement, out results) (int64, error) {
	for _, v := range s.args {
		if v.kind != integer || !bytes.ContainsAny(v.text, ".eE") {
			continue
		} else if f, err := strconv.ParseFloat(string(v.text), 64); err == nil && f != math.Trunc(f) { // which it would round, however strict
			return 0, badf("expected a whole number but found %.40s", v.text)
		}
	}
	changed, err := c.driverConn.run(ctx, s, out)
	if errors.Is(err, &mysql.MySQLError{Number: cannotPrepare}) && len(s.args) == 0 {
		plain := *c.driverConn
		plain.prepared = nil
		changed, err = plain.run(ctx, s, out)
	}
	switch {
	case errors.Is(err, &mysql.MySQLError{Number: commitsInside}):
		err = fmt.Errorf("it tries to begin or commit a transaction, which only sheaf may do if nothing is to be lost; take that out (%w)", err)
	case isTemporaryInside(err):
		err = fmt.Errorf("it uses a temporary table; grant the user SESSION_VARIABLES_ADMIN, or set xa_detach_on_prepare=OFF on the server (%w)", err)
	}
	return changed, err
}
