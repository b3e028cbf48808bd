package sql

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

func (r *rig) items() {
	r.Do("CREATE TABLE t_item (id int PRIMARY KEY, name varchar(40) DEFAULT 'none', qty int CHECK (qty >= 0))")
}

const allItems = "SELECT id, name, qty FROM t_item ORDER BY id"

func TestFieldsFillATable(t *testing.T) {
	each(t, func(r *rig) {
		r.items()
		r.match(r.send("table: t_item",
			`<x:I xmlns:x="urn:x" ID="1"><x:Name>Bob'); DROP TABLE t_item; --</x:Name><qty> 2 </qty></x:I>`,
			`<I id="2"><qty/></I>`, `<I id="3"><name`+nilAttribute+`/><qty>true</qty></I>`,
			"\xFF\xFE<\x00I\x00 \x00i\x00d\x00=\x00'\x004\x00'\x00/\x00>\x00",
			`<I id="5"><nmae>x</nmae></I>`, `<I id="6"><name><a/></name></I>`, `<I id="7"><id>7</id></I>`, `<I/>`, `id,name`),
			"", "", "", "", "refused: ...table t_item has no column nmae; did you mean name?", "refused: ...expected a value in name but found elements...",
			"refused: ...two values for column id...", "refused: ...no attribute and no child...", "refused: ...expected XML...")
		r.Expect(allItems, "1|Bob'); DROP TABLE t_item; --|2", "2|none|NULL", "3|NULL|1", "4|none|NULL")

		r.Do("DELETE FROM t_item")
		r.match(r.send("table: t_item\neach: /Order/Lines/Line\nparams: {id: no, name: /Order/Head/Name, qty: {property: BTS.InterchangeSequenceNumber}}",
			`<Order><Head><Name>A</Name></Head><Lines><Line no="1"/><Line><no>2</no></Line></Lines></Order>`,
			`<Order><Lines><Line no="3"/><Line no="1"/></Lines></Order>`, `<Invoice/>`,
			`<Order><Lines/></Order>`, `<Order><Lines><Item/></Lines></Order>`),
			"", "refused: ...", "refused: ...this Invoice has no Order/Lines/Line...", "", "refused: ...this Order has no...")
		r.Expect(allItems, "1|A|1", "2|A|1")
	})
}

func TestAKeyMakesItAnUpsert(t *testing.T) {
	each(t, func(r *rig) {
		r.items()
		r.match(r.send("table: t_item\nkey: ID", `<I id="1" name="a" qty="1"/>`, `<I id="2" name="b" qty="2"/>`, `<I id="1" name="c" qty="3"/>`,
			`<I id="1" name="c" qty="3"/>`, `<I id="2" qty="4"/>`, `<I id="2"/>`, `<I id="3"/>`, `<I qty="5"/>`),
			"", "", "", "", "", "", "", "refused: ...no value for the key's column id")
		r.Expect(allItems, "1|c|3", "2|b|4", "3|none|NULL")
	})
}

func TestStatementsBindAndReply(t *testing.T) {
	each(t, func(r *rig) {
		r.items()
		const settings = `statement: |
  INSERT INTO t_item (id, name, qty) VALUES (:id, ':no;', :qty); -- :nor; this
  SELECT id, qty FROM t_item WHERE id <= :id ORDER BY id
root: Done
namespace: urn:d
shape: attributes
params: {qty: {field: Line/Qty, optional: true}}`
		r.match(r.ask(settings, `<I id="1"><Line><Qty>5</Qty></Line></I>`, `<I/>`, `<I id="1"/>`, `<I><ID>2</ID></I>`),
			`<Done xmlns="urn:d"><Row id="1" qty="5"/></Done>`, "refused: ...no value for :id...", "refused: ...",
			`<Done xmlns="urn:d"><Row id="1" qty="5"/><Row id="2"/></Done>`)
		r.match(r.ask("statement: UPDATE t_item SET name = :BTS.MessageID WHERE id = :id", `<I id="2"/>`), "<Rows></Rows>")
		r.match(r.Rows(allItems), "1|:no;|5", "2|{...-000000000001}|NULL")
	})
}

func TestAMistakeInThePortHoldsItUpAndSuspendsNothing(t *testing.T) {
	each(t, func(r *rig) {
		r.items()
		mistakes := []string{"table: t_missing", "table: t_item\nkey: code", "table: t_item\nparams: {code: id}", "statement: INSERT INTO t_item (code) VALUES (:id)"}
		if r.Engine == dbtest.MariaDB {
			r.Do("CREATE TABLE t_loose (id int) ENGINE = MyISAM")
			mistakes = append(mistakes, "table: t_loose", "procedure: t_missing")
		}
		for _, settings := range mistakes {
			r.match(r.send(settings, `<I id="1"/>`), "down: ...")
			if _, err := r.target(settings).Check(r.Context()); err == nil && r.Engine != dbtest.SQLServer && r.Engine != dbtest.Oracle {
				r.Errorf("%s passed the check", settings)
			}
		}
	})
}

func TestAFractionIsNotRoundedIntoAnInteger(t *testing.T) {
	each(t, func(r *rig) {
		r.Do("CREATE TABLE t_count (n int)")
		r.match(r.send("table: t_count", `<R n="1.5"/>`, `<R n="3"/>`), "refused: ...1.5...", "")
		r.Expect("SELECT n FROM t_count", "3")
	}, dbtest.Postgres, dbtest.MariaDB)
}

func TestAnUpsertNeedNotRepeatColumnsThatAreRequired(t *testing.T) {
	each(t, func(r *rig) {
		r.Do("CREATE TABLE t_item (id int PRIMARY KEY, name varchar(9) NOT NULL, price int)")
		r.match(r.send("table: t_item\nkey: id", `<R id="1" name="a" price="1"/>`, `<R id="1" price="2"/>`, `<R id="2" price="3"/>`), "", "", "refused: ...")
		r.Expect("SELECT id, name, price FROM t_item", "1|a|2")
	})
}

func TestABrokenProcedureSuspendsNoMessageThatLeavesOutAParameter(t *testing.T) {
	each(t, func(r *rig) {
		r.Do(map[string]string{
			dbtest.Postgres: "CREATE PROCEDURE t_put(a int, b int DEFAULT 0) LANGUAGE plpgsql AS 'BEGIN INSERT INTO t_gone VALUES (a); END'",
			dbtest.MariaDB:  "CREATE PROCEDURE t_put(a int, b int) INSERT INTO t_gone VALUES (a)",
		}[r.Engine])
		r.match(r.send("procedure: t_put", `<R a="1"/>`), "down: ...t_gone...")
	}, dbtest.Postgres, dbtest.MariaDB)
}

func TestBadRowsAreIsolated(t *testing.T) {
	each(t, func(r *rig) {
		r.items()
		testkit.Seeds(r.T, 10, func(t *testing.T, random testkit.Random) {
			r.Do("DELETE FROM t_item")
			like, rarity := adapter.Batch{Ordered: random.OneIn(3), SkipFailed: random.OneIn(2)}, 1+random.IntN(300)
			var bodies, outcomes, rows []string
			for id := range 1 + random.IntN(700) {
				body, outcome := fmt.Sprintf(`<I id="%d" qty="1"%s/>`, id, random.Pick("", "", "", ` name="none"`)), ""
				stopped := like.Ordered && !like.SkipFailed && len(outcomes) > len(rows)
				if random.OneIn(rarity) {
					body, outcome = random.Pick(`<I id="-1" qty="-1"/>`, `<I odd="1"/>`, `<I`), "refused: ..."
				} else if !stopped {
					rows = append(rows, fmt.Sprint(id, "|none|1"))
				}
				if bodies = append(bodies, body); !stopped {
					outcomes = append(outcomes, outcome)
				}
			}
			r.match(r.deliver(r.target("table: t_item"), like, random.OneIn(100), bodies...), outcomes...)
			if r.Expect(allItems, rows...); r.Failed() {
				t.Fail()
			}
		})
	})
}

func TestABadRowIsFoundEvenIfItTakesTheTransactionWithIt(t *testing.T) {
	each(t, func(r *rig) {
		r.Do("CREATE TABLE t_parent (id int PRIMARY KEY)", "INSERT INTO t_parent VALUES (1)")
		tables := []string{"(id int, parent int REFERENCES t_parent DEFERRABLE INITIALLY DEFERRED)"}
		if r.Engine == dbtest.SQLite {
			tables = append(tables, "(id int, parent int NOT NULL ON CONFLICT ROLLBACK)")
		}
		for n, table := range tables {
			r.Do("DROP TABLE IF EXISTS t_child", "CREATE TABLE t_child "+table)
			bodies, outcomes := make([]string, 50), make([]string, 50)
			for i := range bodies {
				if bodies[i] = fmt.Sprintf(`<C id="%d" parent="1"/>`, i); i%20 == 17 {
					bodies[i], outcomes[i] = []string{`<C parent="2"/>`, `<C id="0"/>`}[n], "refused: ..."
				}
			}
			r.match(r.send("table: t_child", bodies...), outcomes...)
			r.Expect("SELECT COUNT(*), COUNT(DISTINCT id) FROM t_child", "48|48")
		}
	}, dbtest.SQLite, dbtest.Postgres)
}

// addItem inserts, gives back twice the quantity, and lists the items.
var addItem = map[string]string{
	dbtest.Postgres: `CREATE FUNCTION t_add(no int, qty int) RETURNS TABLE (id int) LANGUAGE sql AS $$
		INSERT INTO t_item (id, qty) VALUES (no, t_add.qty); SELECT id FROM t_item ORDER BY id $$`,
	dbtest.MariaDB: `CREATE PROCEDURE t_add(no int, INOUT qty int) BEGIN
		INSERT INTO t_item (id, qty) VALUES (no, qty); SET qty = 2 * qty; SELECT id FROM t_item ORDER BY id; END`,
	dbtest.SQLServer: `CREATE PROCEDURE t_add @no int, @qty int OUTPUT AS
		INSERT INTO t_item (id, qty) VALUES (@no, @qty); SET @qty = 2 * @qty; SELECT id FROM t_item ORDER BY id`,
	dbtest.Oracle: `CREATE PROCEDURE t_add(no int, qty IN OUT int, items OUT SYS_REFCURSOR) AS BEGIN
		INSERT INTO t_item (id, qty) VALUES (no, t_add.qty); qty := 2 * qty; OPEN items FOR SELECT id FROM t_item ORDER BY id; END;`,
}

// output is what a reply has of addItem's, where there is one.
func (r *rig) output(text string) string {
	if r.Engine == dbtest.Postgres {
		return ""
	}
	return text
}

func TestProceduresTakeFieldsByName(t *testing.T) {
	each(t, func(r *rig) {
		r.items()
		r.Do(addItem[r.Engine])
		r.match(r.send("procedure: t_add", `<I Qty="3" No="1"/>`, `<I no="1" qty="1"/>`, `<I no="2" qty="1" x_x0029__x003B_="1"/>`),
			"", "refused: ...", "refused: ...procedure t_add has no parameter x);...")
		r.match(r.ask("procedure: t_add\nparams: {no: id, qty: {}}", `<I id="2" qty="4" other="1"/>`),
			"<Rows><Row><id>1</id></Row><Row><id>2</id></Row>"+r.output("<Row><qty>8</qty></Row>")+"</Rows>")
		r.Expect(allItems, "1|none|3", "2|none|4")
		r.match(r.send("procedure: t_add", `<I qty="1"/>`, `<I no="3" qty="1"/>`), "refused: ...", "")
	}, withProcedures...)
}

func TestProcedureRequests(t *testing.T) {
	each(t, func(r *rig) {
		r.items()
		r.Do(addItem[r.Engine])
		const allowed = "requests: {procedures: [t_add]}\n"
		request := func(kind string, no int) string {
			return fmt.Sprintf(`<t_add xmlns="%s/%s/dbo"><no>%d</no><qty>1</qty></t_add>`, wcfNamespace, kind, no)
		}
		r.match(r.ask(allowed, request("TypedProcedures", 1), request("Procedures", 2), `<Req xmlns="urn:d"><t_add no="3" qty="1"/><t_other/></Req>`),
			`<t_addResponse xmlns="`+wcfNamespace+`/TypedProcedures/dbo"><StoredProcedureResultSet0><StoredProcedureResultSet0 xmlns="`+wcfNamespace+
				`/ProceduresResultSets/dbo/t_add"><id>1</id></StoredProcedureResultSet0></StoredProcedureResultSet0><ReturnValue>0</ReturnValue>`+
				r.output("<qty>2</qty>")+"</t_addResponse>",
			`<t_addResponse ...><t_addResult><DataSet ...<xs:element minOccurs="0" name="id" type="xs:..."/>...<NewDataSet xmlns=""><NewTable><id>1</id></NewTable>`+
				`<NewTable><id>2</id></NewTable></NewDataSet></diffgr:diffgram></DataSet></t_addResult><ReturnValue>0</ReturnValue>`+
				r.output("<qty>2</qty>")+"</t_addResponse>",
			"refused: ...it names t_other, which the port does not allow...")
		r.Do("DELETE FROM t_item")
		r.match(r.ask(allowed+"root: Resp\nnamespace: urn:d", `<Req xmlns="urn:d"><t_add no="1" qty="1"/><t_add no="2" qty="1"/></Req>`),
			`<Resp xmlns="urn:d"><Row><id>1</id></Row><Row><id>1</id></Row><Row><id>2</id></Row></Resp>`)
	}, withProcedures...)
}

func TestTableOperations(t *testing.T) {
	each(t, func(r *rig) {
		computed := map[string]string{dbtest.SQLServer: "twice AS (2 * qty)", dbtest.Oracle: "twice AS (2 * qty)"}[r.Engine]
		if computed == "" {
			computed = "twice int GENERATED ALWAYS AS (2 * qty) STORED"
		}
		r.Do("CREATE TABLE t_bin ("+r.Serial("id")+", aisle varchar(9), qty int, "+computed+")", "CREATE TABLE t_secret (id int)")
		op := func(name, content string) string {
			return fmt.Sprintf(`<%s xmlns="%s/TableOp/dbo/t_bin">%s</%[1]s>`, name, wcfNamespace, content)
		}
		const long = `<long xmlns="http://schemas.microsoft.com/2003/10/Serialization/Arrays">`
		r.match(r.ask("requests: {tables: [t_bin]}",
			op("Insert", "<Rows><t_bin><aisle>A</aisle><qty>1</qty><twice>9</twice></t_bin><t_bin/><t_bin><aisle>C</aisle></t_bin></Rows>"),
			"<All>"+op("Update", "<Rows><RowPair><After><qty>5</qty></After><Before><qty"+nilAttribute+"/></Before></RowPair></Rows>")+
				op("Delete", "<Rows><t_bin><aisle>C</aisle></t_bin><t_bin/></Rows>")+"</All>",
			op("Select", "<Columns>id, [twice]</Columns><Query/>")),
			op("InsertResponse", "<InsertResult>"+long+"1</long>"+long+"2</long>"+long+"3</long></InsertResult>"),
			`<AllResponse xmlns="">`+op("UpdateResponse", "<UpdateResult>2</UpdateResult>")+
				op("DeleteResponse", "<DeleteResult>1</DeleteResult>")+"</AllResponse>",
			op("SelectResponse", `<SelectResult><t_bin xmlns="`+wcfNamespace+`/Types/Tables/dbo">`+
				`<id>1</id><twice>2</twice></t_bin>...<twice>10</twice></t_bin></SelectResult>`))
		r.match(r.send("requests: {tables: [t_bin]}", op("Select", "<Columns>*</Columns><Query>where 1=1</Query>"),
			op("Select", "<Columns>(select 1)</Columns>"), strings.ReplaceAll(op("Insert", "<Rows><t_bin/></Rows>"), "t_bin", "t_secret")),
			"refused: ...never takes from a message...", "refused: ...has no column (select 1)...",
			"refused: ...it names dbo.t_secret, which the port does not allow...")
		r.Expect("SELECT id, aisle, qty FROM t_bin ORDER BY id", "1|A|1", "2|NULL|5")
	}, dbtest.SQLite, dbtest.Postgres, dbtest.MariaDB, dbtest.SQLServer)
}

func TestUpdategrams(t *testing.T) {
	each(t, func(r *rig) {
		r.items()
		r.Do("CREATE TABLE t_head (" + r.Serial("id") + ", note varchar(9))")
		gram := func(content string) string {
			return `<Req xmlns="urn:d" xmlns:u="` + updategramNamespace + `"><u:sync u:nullvalue="NIL">` + content + "</u:sync></Req>"
		}
		r.match(r.ask("requests: {tables: [t_item, t_head]}\nroot: Resp",
			`<Req xmlns="urn:d"><sync><after><t_item id="11"/><t_item id="12"/><t_item><id>13</id></t_item></after></sync></Req>`,
			gram(`<u:after u:returnid="x"><t_head u:at-identity="x" note="n"/><t_item id="x" name="NIL"/></u:after>`),
			gram(`<u:before><t_item u:id="a" id="11"/><t_item u:id="b" id="12" qty="NIL"/></u:before>`+
				`<u:after><t_item u:id="b" qty="7"/><t_item u:id="c" id="14"/></u:after>`),
			gram(`<u:before><t_item id="13"/></u:before><u:after><t_item id="13" name="m"/></u:after>`)),
			"<Resp></Resp>", "<Resp><returnid><x>1</x></returnid></Resp>", "<Resp></Resp>", "<Resp></Resp>")
		r.match(r.send("requests: {tables: [t_item]}", gram(`<u:after><t_item id="15"/></u:after><u:before><t_item name="none"/></u:before>`)),
			"refused: ...to match one row but it matches 3")
		r.Expect(allItems, "1|NULL|NULL", "12|none|7", "13|m|NULL", "14|none|NULL")
	}, dbtest.SQLite, dbtest.Postgres, dbtest.MariaDB, dbtest.SQLServer)
}

func TestRowsMayEachHaveOtherColumns(t *testing.T) {
	each(t, func(r *rig) {
		r.Do("CREATE TABLE t_wide (c0 int, c1 int, c2 int, c3 int, c4 int, c5 int, c6 int, c7 int, c8 int)")
		var bodies []string
		for n := 1; n < 1<<9; n++ { // more statements than a connection keeps prepared
			body := "<R"
			for bit := range 9 {
				body += strings.Repeat(fmt.Sprintf(` c%d="%d"`, bit, n), n>>bit&1)
			}
			bodies = append(bodies, body+"/>")
		}
		r.match(r.send("table: t_wide", bodies...), make([]string, len(bodies))...)
		r.Expect("SELECT COUNT(*), COUNT(c0), SUM(c0), MIN(c8) FROM t_wide", "511|256|65536|256")
	})
}

func TestAReplyOverItsLimitIsRefusedAndUndone(t *testing.T) {
	each(t, func(r *rig) {
		r.Do("CREATE TABLE t_big (body " + r.Text() + ")")
		r.match(r.ask("statement: INSERT INTO t_big VALUES (:b); SELECT body FROM t_big", `<R b="`+strings.Repeat("x", 2<<20)+`"/>`, `<R b="y"/>`),
			"refused: ...its reply passes the limit of 1 MiB...", "<Rows><Row><body>y</body></Row></Rows>")
	})
}

func TestADeadlockIsTriedAgainAndBlamesNoMessage(t *testing.T) {
	each(t, func(r *rig) {
		r.items()
		r.Do("INSERT INTO t_item (id) VALUES (1), (2), (3), (4)")
		rival, err := r.Begin()
		must(r.T, err)
		// MariaDB spares whichever has done more, and PostgreSQL whichever looks last.
		_, err = rival.Exec(map[string]string{dbtest.Postgres: "SET LOCAL deadlock_timeout = '1min'; "}[r.Engine] + "UPDATE t_item SET qty = 0 WHERE id > 1")
		must(r.T, err)
		outcomes := make(chan []string)
		send := func() []string {
			return r.send("statement: UPDATE t_item SET qty = 1 WHERE id = :id", `<I id="1"/>`, `<I id="2"/>`)
		}
		go func() { outcomes <- send() }()
		waiting := map[string]string{
			dbtest.Postgres: "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()",
			dbtest.MariaDB:  "SELECT 1 FROM information_schema.innodb_trx WHERE trx_state = 'LOCK WAIT'",
		}
		for len(r.Rows(waiting[r.Engine])) == 0 {
			time.Sleep(150 * time.Millisecond)
		}
		_, err = rival.Exec("UPDATE t_item SET qty = 0 WHERE id = 1")
		must(r.T, errors.Join(err, rival.Commit()))
		r.match(<-outcomes, "down: ...gave way to another transaction...")
		r.match(send(), "", "")
	}, dbtest.Postgres, dbtest.MariaDB)
}

func TestRequestsThatOtherPeoplesMapsWrite(t *testing.T) {
	each(t, func(r *rig) {
		r.Do("CREATE TABLE Person (" + r.Serial("Id") + ", Email text, Address text, CitizenCard int, ZipCode text, PhoneNumber text, FullName text)")
		var requests []string
		for _, name := range []string{"add-to-lobinsert", "delete-to-lobdelete"} {
			requests = append(requests, string(testkit.Read(r.T, testkit.Corpus(r.T, "expected", "pereira-map-canonical-"+name, "1.xml"))))
		}
		r.match(r.ask("requests: {tables: [Person]}", requests...), "<InsertResponse ...>3</long></InsertResult></InsertResponse>", "...<DeleteResult>1</...")
		r.Expect("SELECT CitizenCard, ZipCode FROM Person ORDER BY Id", "1001|4000-001", "1002|NULL")
	}, dbtest.SQLite, dbtest.Postgres, dbtest.MariaDB)
}
