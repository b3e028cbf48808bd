package sql

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

func (r *rig) bins() {
	r.Do("CREATE TABLE t_bin (id int PRIMARY KEY, aisle varchar(20), sent int DEFAULT 0 NOT NULL)",
		`INSERT INTO t_bin (id, aisle) VALUES (4, 'B & "C"')`, "INSERT INTO t_bin (id, aisle) VALUES (9, NULL)")
}

func TestRowsTakeEachShape(t *testing.T) {
	each(t, func(r *rig) {
		r.bins()
		const poll = "poll: SELECT id, aisle FROM t_bin ORDER BY id\n"
		for settings, want := range map[string]string{
			"":            `<Rows><Row><id>4</id><aisle>B &amp; "C"</aisle></Row><Row><id>9</id><aisle nil/></Row></Rows>`,
			"nulls: omit": `<Rows><Row><id>4</id><aisle>B &amp; "C"</aisle></Row><Row><id>9</id></Row></Rows>`,
			"root: Stock\nrow: Bin\nnamespace: urn:a&b\nshape: attributes": `<Stock xmlns="urn:a&amp;b">` +
				`<Bin id="4" aisle="B &amp; &quot;C&quot;"/><Bin id="9"/></Stock>`,
			"namespace: urn:d\nqualified: false":          `<ns0:Rows xmlns:ns0="urn:d"><Row><id>4</id>...</Row></ns0:Rows>`,
			"root: POLLINGSTMT\nset: RECORD\nrow: RECORD": `<POLLINGSTMT><RECORD><RECORD><id>4</id>...</RECORD></RECORD></POLLINGSTMT>`,
			"shape: typed_polling\ninbound_id: bins": `<TypedPolling xmlns="http://schemas.microsoft.com/Sql/2008/05/TypedPolling/bins">` +
				`<TypedPollingResultSet0><TypedPollingResultSet0><id>4</id>...<aisle nil/></TypedPollingResultSet0></TypedPollingResultSet0></TypedPolling>`,
		} {
			r.polls(poll+settings, want)
		}
		r.polls("poll: SELECT id FROM t_bin WHERE id = 4; SELECT id FROM t_bin WHERE id = 9;\nshape: typed_polling\nnamespace: urn:t",
			`...</TypedPollingResultSet0><TypedPollingResultSet1><TypedPollingResultSet1><id>9</id></TypedPollingResultSet1></TypedPollingResultSet1></TypedPolling>`)
		r.polls(`poll: SELECT id AS "Unit Price", id AS "1st", id AS "a:b", id AS "größe_x0041_" FROM t_bin WHERE id = 4`,
			`<Rows><Row><Unit_x0020_Price>4</Unit_x0020_Price><_x0031_st>4</_x0031_st><a_x003A_b>4</a_x003A_b><größe_x005F_x0041_>4</...`)
		r.polls("poll: SELECT id, id FROM t_bin", "...two columns are named id...")
	})
}

// typed has, for each engine, columns with a literal for each and what that must become.
var typed = map[string][][3]string{
	dbtest.Postgres: {
		{"numeric", "12345678901234567890123456789.1234567890123456780", "12345678901234567890123456789.1234567890123456780"},
		{"bigint", "-9223372036854775808", "-9223372036854775808"}, {"float8", "0.1::float8 + 0.2", "0.30000000000000004"}, {"real", "'-Infinity'", "-INF"},
		{"boolean", "false", "false"}, {"bytea", `'\x00ff10'`, "AP8Q"}, {"bytea", "''", ""}, {"text", "''", ""}, {"text", `E' a\r\n<😀> '`, " a&#13;\n&lt;😀&gt; "},
		{"date", "'2031-03-09'", "2031-03-09"}, {"time", "'14:05:07.000001'", "14:05:07.000001"}, {"timetz", "'14:05:07+02'", "14:05:07+02:00"},
		{"timestamp", "'2031-03-09 14:05:07.123456'", "2031-03-09T14:05:07.123456"}, {"timestamp", "'infinity'", "infinity"},
		{"timestamptz", "'2031-03-09 14:05:07.123456+02'", "2031-03-09T12:05:07.123456Z"}, {"timestamptz", "'1800-01-01 00:00:00+00'", "1800-01-01T00:00:00Z"},
		{"interval", "'1 day 2 hours'", "P1DT2H"}, {"uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"jsonb", `'{"a": [1]}'`, `{"a": [1]}`}, {"int[]", "'{1,NULL}'", "{1,NULL}"}, {"xml", "'<a>1</a>'", "&lt;a&gt;1&lt;/a&gt;"},
		{"float8", "0.00001", "0.00001"}, {"real", "1234567", "1234567"}, {"photo", `'\x00ff10'`, "AP8Q"}, {"mood", "'calm'", "calm"},
	},
	dbtest.MariaDB: {
		{"decimal(65,30)", "12345678901234567890123456789.123456789012345678901234567890", "12345678901234567890123456789.123456789012345678901234567890"},
		{"bigint unsigned", "18446744073709551615", "18446744073709551615"}, {"double", "0.1e0 + 0.2e0", "0.30000000000000004"}, {"float", "0.1", "0.1"},
		{"float", "1.2345678", "1.2345678"}, {"float", "16777216", "16777216"},
		{"boolean", "true", "1"}, {"bit(10)", "513", "513"}, {"blob", "x'00ff10'", "AP8Q"}, {"varbinary(4)", "''", ""}, {"text", "''", ""},
		{"varchar(20)", `' a\r\n<😀> '`, " a&#13;\n&lt;😀&gt; "}, {"date", "'2031-03-09'", "2031-03-09"}, {"time(6)", "'-838:00:00.000001'", "-838:00:00.000001"},
		{"datetime(6)", "'2031-03-09 14:05:07.123456'", "2031-03-09T14:05:07.123456"}, {"year", "2031", "2031"}, {"enum('a','b')", "'b'", "b"},
	},
	dbtest.SQLite: {
		{"integer", "-9223372036854775808", "-9223372036854775808"}, {"real", "0.1 + 0.2", "0.30000000000000004"}, {"real", "1e6", "1000000"},
		{"decimal(9,2)", "12.25", "12.25"}, {"boolean", "1", "true"}, {"blob", "x'00ff10'", "AP8Q"}, {"blob", "x''", ""}, {"text", "''", ""},
		{"text", "'007'", "007"},
		{"text", "'2031-03-09T14:05:07.100Z'", "2031-03-09T14:05:07.100Z"}, {"datetime", "'2031-03-09 14:05:07.100'", "2031-03-09T14:05:07.100"},
		{"date", "'2031-03-09'", "2031-03-09"}, {"integer", "'n/a'", "n/a"}, {"integer", "'<1'", "&lt;1"}, {"date", "'&'", "&amp;"},
	},
	dbtest.SQLServer: {
		{"decimal(38,10)", "1234567890123456789012345678.1234567890", "1234567890123456789012345678.1234567890"},
		{"money", "12.5", "12.5000"}, {"bit", "1", "true"},
		{"varbinary(9)", "0x00ff10", "AP8Q"}, {"datetime", "'2031-03-09T14:05:07.003'", "2031-03-09T14:05:07.003"}, {"date", "'2031-03-09'", "2031-03-09"},
		{"datetimeoffset", "'2031-03-09T14:05:07.1234567+02:00'", "2031-03-09T14:05:07.1234567+02:00"}, {"time", "'14:05:07.5'", "14:05:07.5"},
		{"uniqueidentifier", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"},
	},
	dbtest.Oracle: {
		{"number", "1234567890123456789012345678.123456789", "1234567890123456789012345678.123456789"}, {"raw(9)", "'00ff10'", "AP8Q"},
		{"date", "DATE '2031-03-09'", "2031-03-09T00:00:00"}, {"timestamp(6)", "TIMESTAMP '2031-03-09 14:05:07.123456'", "2031-03-09T14:05:07.123456"},
	},
}

func TestValuesComeThroughExactlyAndGoBackTheSame(t *testing.T) {
	each(t, func(r *rig) {
		if r.Engine == dbtest.Postgres {
			r.Do("CREATE DOMAIN picture AS bytea", "CREATE DOMAIN photo AS picture", "CREATE TYPE mood AS ENUM ('calm')")
		}
		var columns, literals, nulls, marks []string
		full, empty := "<Row><n>1</n>", "<Row><n>2</n>"
		for i, c := range typed[r.Engine] {
			columns, literals, nulls = append(columns, fmt.Sprintf("c%d %s", i, c[0])), append(literals, c[1]), append(nulls, "NULL")
			full, empty, marks = full+fmt.Sprintf("<c%d>%s</c%[1]d>", i, c[2]), empty+fmt.Sprintf("<c%d nil/>", i), append(marks, fmt.Sprint(":c", i))
		}
		full, empty = full+"</Row>", empty+"</Row>"
		r.Do("CREATE TABLE t_all (n int, "+strings.Join(columns, ", ")+")",
			"INSERT INTO t_all VALUES (1, "+strings.Join(literals, ", ")+")", "INSERT INTO t_all VALUES (2, "+strings.Join(nulls, ", ")+")")
		ways := []string{"table: t_all"}
		if r.Engine == dbtest.Postgres { // which says what type each parameter has
			ways = append(ways, "statement: INSERT INTO t_all VALUES (:n, "+strings.Join(marks, ", ")+")")
		}
		for _, way := range append([]string{""}, ways...) {
			if way != "" {
				r.Do("DELETE FROM t_all")
				r.match(r.send(way, full, strings.ReplaceAll(empty, " nil", nilAttribute)), "", "")
			}
			r.polls("poll: SELECT * FROM t_all ORDER BY n", "<Rows>"+full+empty+"</Rows>")
		}
	})
}

func TestTextThatXMLCannotCarryIsMarkedAndKept(t *testing.T) {
	each(t, func(r *rig) {
		r.Do("CREATE TABLE t_note (n int, note varchar(9))", "INSERT INTO t_note VALUES (1, 'a\x01b')")
		const note = "<note" + base64Attribute + ">YQFi</note>"
		r.polls("poll: SELECT * FROM t_note\nshape: attributes", `<Rows><Row n="1">`+note+"</Row></Rows>")
		r.polls("poll: SELECT * FROM t_note", "<Rows><Row><n>1</n>"+note+"</Row></Rows>")
		r.match([]string{r.log.String()}, "...column note has a value...")
		r.match(r.send("table: t_note", "<Row><n>2</n>"+note+"</Row>"), "")
		r.Expect("SELECT COUNT(*) FROM t_note WHERE note = 'a\x01b'", "2")
	})
}

func TestForXMLIsJoinedAndLosesItsSchema(t *testing.T) {
	const (
		xdr = `<Schema name="Schema1" xmlns="urn:schemas-microsoft-com:xml-data" xmlns:dt="urn:schemas-microsoft-com:datatypes">` +
			`<ElementType name="Emp" content="eltOnly"><element type="Name"/></ElementType></Schema>`
		xsd = `<xsd:schema targetNamespace="urn:schemas-microsoft-com:sql:SqlRowSet1" xmlns:xsd="http://www.w3.org/2001/XMLSchema">` +
			`<xsd:element name="Emp"/></xsd:schema>`
	)
	rows := func(namespace string) string {
		return strings.Repeat(`<Emp`+namespace+`><Name>Zoë &amp; xmlns="x-schema:#Schema1"</Name><Desk no="1"/></Emp><Emp`+namespace+`/>`, 90)
	}
	each(t, func(r *rig) {
		r.Do("CREATE TABLE t_pieces (n int, piece text)")
		for text, want := range map[string]string{
			rows(""): rows(""), xdr + rows(` xmlns="x-schema:#Schema1"`): rows(""), xdr: "", "": "",
			"<All>" + xsd + rows(` xmlns="urn:schemas-microsoft-com:sql:SqlRowSet1"`) + "</All>": "<All>" + rows("") + "</All>",
		} {
			r.Do("DELETE FROM t_pieces")
			for n, rest := 0, []rune(text); len(rest) > 0; n, rest = n+1, rest[min(len(rest), 2033):] {
				r.Do(fmt.Sprintf("INSERT INTO t_pieces VALUES (%d, '%s')", n, string(rest[:min(len(rest), 2033)])))
			}
			if want != "" {
				want = `<Emps xmlns="urn:hr">` + want + "</Emps>"
			}
			r.polls(`poll: SELECT piece AS "`+forXMLColumn+"\" FROM t_pieces ORDER BY n\nroot: Emps\nnamespace: urn:hr", want)
		}
		r.polls("poll: SELECT '<?xml version=\"1.0\"?><a/>' UNION ALL SELECT '<b/>'\nshape: xml", "<Rows><a/><b/></Rows>")
	}, dbtest.SQLite, dbtest.Postgres, dbtest.MariaDB)
	each(t, func(r *rig) {
		r.bins()
		for _, more := range []string{"", ", XMLDATA", ", XMLSCHEMA", ", TYPE"} {
			r.polls("poll: SELECT id FROM t_bin Bin ORDER BY id FOR XML AUTO, ELEMENTS"+more, "<Rows><Bin><id>4</id></Bin><Bin><id>9</id></Bin></Rows>")
		}
	}, dbtest.SQLServer)
}

// takeBins selects what is not sent, pauses, and flags all.
var takeBins = map[string]string{
	dbtest.Postgres: `CREATE PROCEDURE t_take(INOUT taken refcursor DEFAULT NULL) LANGUAGE plpgsql AS $$ BEGIN
		OPEN taken FOR SELECT id FROM t_bin WHERE sent = 0 ORDER BY id; PERFORM pg_sleep(0.3); UPDATE t_bin SET sent = 1; END $$`,
	dbtest.MariaDB:   "CREATE PROCEDURE t_take() BEGIN SELECT id FROM t_bin WHERE sent = 0 ORDER BY id; DO SLEEP(0.3); UPDATE t_bin SET sent = 1; END",
	dbtest.SQLServer: "CREATE PROCEDURE t_take AS SELECT id FROM t_bin WHERE sent = 0 ORDER BY id; WAITFOR DELAY '00:00:00.3'; UPDATE t_bin SET sent = 1",
	dbtest.Oracle: `CREATE PROCEDURE t_take(taken OUT SYS_REFCURSOR) AS BEGIN
		OPEN taken FOR SELECT id FROM t_bin WHERE sent = 0 ORDER BY id; DBMS_SESSION.SLEEP(0.3); UPDATE t_bin SET sent = 1; END;`,
}

var withProcedures = []string{dbtest.Postgres, dbtest.MariaDB, dbtest.SQLServer, dbtest.Oracle}

func TestSelectThenFlagAllLosesNoRowInsertedMeanwhile(t *testing.T) {
	each(t, func(r *rig) {
		r.bins()
		r.Do(takeBins[r.Engine])
		inserted := make(chan error)
		go func() {
			time.Sleep(150 * time.Millisecond)
			_, err := r.Exec("INSERT INTO t_bin (id) VALUES (12)")
			inserted <- err
		}()
		got := r.poll("procedure: t_take")
		must(r.T, <-inserted)
		got += r.poll("procedure: t_take")
		r.match([]string{strings.NewReplacer("<Rows>", "", "</Rows>", "").Replace(got)}, "<Row><id>4</id></Row><Row><id>9</id></Row><Row><id>12</id></Row>")
	}, withProcedures...)
}

func TestUpdateReturningGivesTheRowsAsChanged(t *testing.T) {
	each(t, func(r *rig) {
		r.Do("CREATE TABLE t_order (shop varchar(9), id int, sent int DEFAULT 0, PRIMARY KEY (shop, id))",
			"INSERT INTO t_order (shop, id) VALUES ('a', 1), ('where', 2)")
		const poll = "poll: |\n  UPDATE t_order AS o SET sent = sent + 7 -- where\n  WHERE sent = 0 AND id IN (SELECT 2 WHERE 'returning' <> '') returning *"
		_, err := r.source(poll).Check(r.Context())
		must(r.T, err)
		_, err = r.source(poll).Describe(r.Context(), io.Discard)
		must(r.T, err)
		r.polls(poll, "<Rows><Row><shop>where</shop><id>2</id><sent>7</sent></Row></Rows>")
		r.polls(poll, "")
		r.Expect("SELECT sent FROM t_order ORDER BY id", "0", "7")
	}, dbtest.SQLite, dbtest.Postgres, dbtest.MariaDB)
}

func TestMySQLReturnsJustTheRowsThatItFlags(t *testing.T) {
	each(t, func(r *rig) {
		r.Do("CREATE TABLE t_order (id binary(16) PRIMARY KEY, n int, sent bool DEFAULT false)", "CREATE TABLE t_heap (n int)",
			"INSERT INTO t_order (id, n) WITH RECURSIVE s (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 749) "+
				"SELECT unhex(left(sha2(n + k, 256), 32)), n + k FROM s, (SELECT 1 AS k UNION SELECT 751) halves")
		got := r.poll("set: Set\npoll: UPDATE t_order SET sent = true WHERE NOT sent ORDER BY n DESC LIMIT 1100 RETURNING n")
		if strings.Count(got, "<Row>") != 1100 || strings.Count(got, "<Set>") != 1 || strings.Contains(got, ">400<") {
			r.Errorf("got %.300s", got)
		}
		r.polls("poll: UPDATE t_order SET sent = true, id = unhex(left(sha2(-n, 256), 32)) WHERE NOT sent RETURNING n", "...cannot be found again...")
		r.Expect("SELECT COUNT(*), MIN(n) FROM t_order WHERE sent", "1100|401")
		r.polls("poll: UPDATE t_heap SET n = 1 RETURNING n", "...give t_heap one...")
	}, dbtest.MariaDB)
}

func TestMySQLTakesOtherClientsOptionsAndKeepsAllText(t *testing.T) {
	each(t, func(r *rig) {
		r.Do("CREATE TABLE t_note (note text)", "INSERT INTO t_note VALUES ('é😀')")
		url := r.URL
		for _, options := range []string{"charset=utf8&ssl-mode=DISABLED", "collation=latin1_bin&useSSL=false"} {
			r.URL = url + "?" + options
			r.polls("poll: SELECT note FROM t_note", "<Rows><Row><note>é😀</note></Row></Rows>")
		}
		if dbtest.MySQLItself() != "" { // which makes a certificate of its own
			r.URL = url + "?sslmode=verify-full"
			r.polls("poll: SELECT 1", "...certificate...")
			return
		}
		r.polls("poll: EXECUTE IMMEDIATE 'SELECT note FROM t_note'", "<Rows><Row><note>é😀</note></Row></Rows>")
		r.URL = url + "?sslmode=require"
		r.polls("poll: SELECT 1", "...server does not support TLS")
	}, dbtest.MariaDB)
}

func TestPollingWhileDataIsFoundEndsWhenNothingIsNew(t *testing.T) {
	each(t, func(r *rig) {
		r.Do("CREATE TABLE t_queue (id int PRIMARY KEY, v int)", "INSERT INTO t_queue VALUES (1, 0), (2, 0), (3, 0)")
		for _, c := range []struct {
			poll  string
			polls int
		}{
			{"SELECT v FROM t_queue", 1}, {"UPDATE t_queue SET v = 1 RETURNING v", 2},
			{"DELETE FROM t_queue WHERE id = (SELECT MIN(id) FROM t_queue) RETURNING v", 3},
		} {
			if r.Engine == dbtest.MariaDB && dbtest.MySQLItself() != "" && strings.HasPrefix(c.poll, "DELETE") {
				c.poll = "SELECT MIN(id) AS id FROM t_queue HAVING id > 0\nafter: DELETE FROM t_queue ORDER BY id LIMIT 1"
			}
			s, polls := r.source("poll_while_data_found: true\npoll: "+c.poll), 0
			for ; polls < 9; polls++ {
				inputs, _, err := s.Poll(r.Context())
				if must(r.T, err); len(inputs) == 0 {
					break
				}
				_, err = s.Confirm(r.Context(), r.receipts(inputs))
				must(r.T, err)
			}
			if polls != c.polls {
				r.Errorf("%s gave rows %d times, want %d", c.poll, polls, c.polls)
			}
		}
	}, dbtest.SQLite, dbtest.Postgres, dbtest.MariaDB)
}

func TestAForeignTableIsNotChangedBeforeThePollIsStored(t *testing.T) {
	each(t, func(r *rig) {
		a, err := parseAddress(r.URL, "", nil)
		must(r.T, err)
		password, _ := a.User.Password()
		r.bins()
		r.Do("CREATE EXTENSION postgres_fdw",
			fmt.Sprintf("CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%s', port '%s', dbname '%s')", a.Hostname(), a.Port(), a.Path[1:]),
			"CREATE USER MAPPING FOR sheaf SERVER far OPTIONS (user 'sheaf', password '"+password+"')",
			"CREATE FOREIGN TABLE t_far (id int, sent int) SERVER far OPTIONS (table_name 't_bin')")
		s := r.source("poll: UPDATE t_far SET sent = 1 RETURNING id")
		inputs, _, err := s.Poll(r.Context())
		must(r.T, err)
		receipts := r.receipts(inputs)
		r.Expect("SELECT SUM(sent) FROM t_bin", "0")
		_, err = s.Confirm(r.Context(), receipts)
		must(r.T, err)
		r.Expect("SELECT SUM(sent) FROM t_bin", "2")
	}, dbtest.Postgres)
}

func TestPostgreSQLMayBeNamedByOptionsAlone(t *testing.T) {
	each(t, func(r *rig) {
		a, err := parseAddress(r.URL, "", nil)
		must(r.T, err)
		password, _ := a.User.Password()
		r.URL = fmt.Sprintf("host=%s port=%s user=sheaf password='%s' dbname=%s", a.Hostname(), a.Port(), password, a.Path[1:])
		r.polls("poll: SELECT current_database() AS name", "<Rows><Row><name>"+a.Path[1:]+"</name></Row></Rows>")
	}, dbtest.Postgres)
}

func TestAPollThatGoesWrongChangesNothing(t *testing.T) {
	each(t, func(r *rig) {
		r.bins()
		const flag = "poll: SELECT id FROM t_bin; UPDATE t_bin SET sent = 1\n"
		r.polls("poll: UPDATE t_bin SET sent = 1", "...changes rows but returns none...")
		r.polls(flag+"after: UPDATE t_bin SET sent = NULL", "...: after: ...")
		r.polls(flag+"available: SELECT COUNT(*) FROM t_bin WHERE id > 9", "")
		r.polls(flag+"available: SELECT MAX(aisle) FROM t_bin", "...expected a number or a boolean...")
		r.polls("poll: SELECT id FROM t_bin WHERE id > 9\nafter: UPDATE t_bin SET sent = 1", "")
		switch r.Engine {
		case dbtest.MariaDB:
			r.Do("CREATE PROCEDURE t_late() BEGIN UPDATE t_bin SET sent = 1; SELECT id FROM t_bin; SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'too late'; END",
				"CREATE PROCEDURE t_commits() BEGIN SELECT id FROM t_bin; UPDATE t_bin SET sent = 1; COMMIT; END")
			r.polls("poll: CALL t_late()", "...too late")
			r.polls("poll: CALL t_commits()", "...tries to begin or commit...")
		case dbtest.Postgres:
			r.polls("poll: UPDATE t_bin SET sent = 1 RETURNING pg_sleep(5)\ntimeout: 100ms", "...no answer within 100ms...")
		}
		r.Expect("SELECT SUM(sent) FROM t_bin", "0")
		r.polls(flag+"available: SELECT COUNT(*) FROM t_bin", "<Rows><Row>...")
		r.Expect("SELECT SUM(sent) FROM t_bin", "2")
	})
}

func TestWhatCannotBeKnownIsInDoubt(t *testing.T) {
	each(t, func(r *rig) {
		r.bins()
		for _, c := range []struct{ receipts, meanwhile, want string }{
			{"none", "", "no table of receipts"}, {"t_receipts", "DROP TABLE t_receipts", "its receipt cannot be looked for"},
		} {
			if c.receipts == "none" && r.Engine == dbtest.Postgres {
				continue
			}
			settings := "poll: SELECT id FROM t_bin\nafter: UPDATE t_bin SET sent = 1\nreceipts: " + c.receipts
			inputs, _, err := r.source(settings).Poll(r.Context())
			must(r.T, err)
			s, receipts := r.source(settings), r.receipts(inputs)
			if c.meanwhile != "" {
				r.Do(c.meanwhile)
			}
			for s, want := range map[*Source]string{s: c.want, New(nil, nil).FormerSource(): "no longer configured"} {
				verdicts, err := s.Confirm(r.Context(), receipts)
				if err != nil || adapter.KindOf(verdicts[0]) != adapter.InDoubt || !strings.Contains(verdicts[0].Error(), want) {
					r.Errorf("got %v, %v; want %s", verdicts, err, want)
				}
			}
		}
	})
}

// PostgreSQL gives the number of a transaction that it has forgotten to the next, which may well commit.
func TestACrashOfTheServerIsNotMistakenForACommit(t *testing.T) {
	for _, engine := range []string{dbtest.Postgres, dbtest.MariaDB} {
		t.Run(engine, func(t *testing.T) {
			server := dbtest.OwnServer(t, engine)
			r := newRig(t, server.New(t))
			r.bins()
			s := r.source("poll: SELECT id FROM t_bin\nafter: DELETE FROM t_bin")
			inputs, _, err := s.Poll(t.Context())
			must(t, err)
			server.Crash()
			receipts := r.receipts(inputs)
			if _, err := s.Confirm(t.Context(), receipts); err == nil || strings.Contains(err.Error(), server.Password) {
				t.Fatalf("with the server down, got %v", err)
			}
			must(t, server.Start())
			r.SetMaxIdleConns(0)
			r.Do("INSERT INTO t_bin (id) VALUES (1)", "INSERT INTO t_bin (id) VALUES (2)")
			if verdicts, err := s.Confirm(t.Context(), receipts); err != nil || !errors.Is(verdicts[0], adapter.ErrWithdrawn) {
				t.Fatalf("got %v, %v", verdicts, err)
			}
			r.Expect("SELECT COUNT(*) FROM t_bin", "4")
		})
	}
}

// SQL Server and Oracle have their transactions from database/sql, for which MariaDB stands in here.
func TestABrokenConnectionEndsADriversTransaction(t *testing.T) {
	each(t, func(r *rig) {
		r.bins()
		opened, err := r.source("poll: SELECT 1").connect(r.Context())
		must(r.T, err)
		c, id := opened.(*mySQLConn).driverConn, new(grid)
		defer c.close()
		must(r.T, errors.Join(c.beginTx(r.Context()), c.queue(r.Context(), statement{text: "DELETE FROM t_bin"})))
		_, err = c.run(r.Context(), statement{text: "SELECT CONNECTION_ID()"}, id)
		must(r.T, err)
		r.Do("KILL " + id.first())
		for range 3 {
			if err := c.exec(r.Context(), "SELECT 1"); err == nil || judgeMySQL(err) != lost {
				r.Errorf("got %v", err)
			}
		}
		r.Expect("SELECT COUNT(*) FROM t_bin", "2")
	}, dbtest.MariaDB)
}

func TestAUserWhoMayOnlyReadCanPoll(t *testing.T) {
	each(t, func(r *rig) {
		r.bins()
		user := "u" + r.URL[strings.LastIndexByte(r.URL, '/')+1:]
		switch r.Engine {
		case dbtest.SQLite:
			r.URL += "?mode=ro"
		case dbtest.Postgres:
			r.Do("CREATE USER "+user+" PASSWORD 'a@b/c'", "GRANT SELECT ON t_bin TO "+user)
		case dbtest.MariaDB:
			r.Do("CREATE USER "+user+"@'127.0.0.1' IDENTIFIED BY 'a@b/c'", "GRANT SELECT ON t_bin TO "+user+"@'127.0.0.1'")
		}
		r.URL = strings.Replace(r.URL, "//sheaf:", "//"+user+":", 1)
		r.polls("poll: SELECT MIN(id) AS id FROM t_bin\npassword: a@b/c", "<Rows><Row><id>4</id></Row></Rows>")
		if warned := strings.Contains(r.log.String(), "CREATE TABLE sheaf_receipts"); warned == (r.Engine == dbtest.Postgres) {
			r.Errorf("the log is %q", &r.log)
		}
	}, dbtest.SQLite, dbtest.Postgres, dbtest.MariaDB)
}

func TestATemporaryTableWorksOrNamesThePrivilegeThatItNeeds(t *testing.T) {
	each(t, func(r *rig) {
		database := r.URL[strings.LastIndexByte(r.URL, '/')+1:]
		user := "u" + database + "@'127.0.0.1'"
		r.Do("CREATE USER "+user+" IDENTIFIED BY 'pw'", "GRANT ALL ON "+database+".* TO "+user,
			"CREATE PROCEDURE t_some() BEGIN CREATE TEMPORARY TABLE t_few SELECT 7 AS n; SELECT n FROM t_few; DROP TEMPORARY TABLE t_few; END")
		r.URL = strings.Replace(r.URL, "//sheaf:", "//u"+database+":", 1)
		poll := "poll: CALL t_some()\npassword: pw"
		if dbtest.MySQLItself() != "" {
			r.polls(poll, "...grant the user SESSION_VARIABLES_ADMIN...")
			r.Do("GRANT SESSION_VARIABLES_ADMIN ON *.* TO " + user)
		}
		r.polls(poll, "<Rows><Row><n>7</n></Row></Rows>")
	}, dbtest.MariaDB)
}
