package importer

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/sheaf-engine/sheaf/internal/btproj"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// keepsText checks that text comes back from sheaf.yaml as it went in: as a name, alone, between brackets and in a list.
func keepsText(t *testing.T, s string) {
	t.Helper()
	port := group(s, text("filter", s), group("file", text("path", "out"), text("name", s)))
	port.above, port.beside = []string{s}, s
	off := group("off", text("filter", s), list("maps", []string{s, strings.Repeat("x", lineWidth)}))
	off.off = true
	var w writer
	w.write(group("send", port, off), nil, "")
	w.write(group("send_groups", group("G", text("filter", "true"), list("ports", []string{s, s}))), nil, "")
	app, err := config.Parse("sheaf.yaml", []byte(w.String()))
	if err != nil || len(app.Send) != 1 {
		t.Fatalf("%q: %v in\n%s", s, err, w.String())
	}
	if p := app.Send[0]; p.Name != s || p.Filter != s || p.File.FileName != s || app.SendGroups[0].Ports[1] != s {
		t.Fatalf("%q became %q, %q, %q and %q in\n%s", s, p.Name, p.Filter, p.File.FileName, app.SendGroups[0].Ports, w.String())
	}
}

func TestTextStaysText(t *testing.T) {
	testkit.Seeds(t, 3000, func(t *testing.T, r testkit.Random) {
		var s strings.Builder
		for range 1 + r.IntN(6) {
			s.WriteString(r.Pick("a", "b c", " ", "\n", "\n", "\r\n", "\t", "'", `"`, `\`, "#", " #", ": ", "- ", "---", "...", "${HOME}", "$", "%", "*", "&", "!",
				"|", ">", "<<", "{", "}", "[", "]", ",", "?", "~", "null", "true", "1", "0x1F", "5m", ".inf", "/", "../", "é", "\u00a0", "\u2028", "\u0085", "\ufeff", "😀"))
		}
		keepsText(t, s.String())
	})
}

func TestOleDBConnectionStrings(t *testing.T) {
	for text, want := range map[string]string{
		`Provider=SQLOLEDB.1;Data Source=.;Initial Catalog=Mill;Integrated Security=SSPI;User ID=x`:      "localhost   database=Mill",
		`Password="a;User ID=b";User ID=etl;Data Source=tcp:db1\Prod,1500;Initial Catalog='My ''Mill'''`: "db1:1500 Prod etl database=My+%27Mill%27",
		`server = (local) ; uid = etl ; Encrypt=yes`:                                                     "localhost  etl encrypt=true",
		`Data Source=np:\\db1\pipe\sql\query`:                                                            "none",
		`Data Source=${Server}`:                                                                          "none",
	} {
		got := "none"
		if d := oleDB(text); d != nil {
			got = fmt.Sprintf("%s %s %s %s", d.host, d.path, d.user, d.options.Encode())
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestSecretsInStatements(t *testing.T) {
	for _, sql := range []string{
		`SELECT * FROM OPENROWSET('SQLNCLI', 'Server=a;Uid=b;Pwd=?;', 'SELECT 1')`, `SELECT * FROM OPENROWSET('SQLOLEDB', 'a'; 'b'; '?', 'SELECT 1')`,
		`SELECT * FROM OPENROWSET('MSDASQL', 'PWD=?;UID=b', 'SELECT 1')`, `DECLARE @Password nvarchar(20) = N'?'`, `v_pwd := '?';`,
		`SELECT DecryptByPassPhrase('?', Card) FROM Cards`,
		`EXEC Fetch @ApiKey = N'?', @Site = 'a'`, `UPDATE Logins SET Password = NULL, Pwd=Other WHERE Secret = '' OR Password = '?'`,
	} {
		if got := withoutSecrets(strings.Replace(sql, "?", "hunter 2", 1)); got != strings.Replace(sql, "?", "xxxxx", 1) {
			t.Errorf("got %s", got)
		}
	}
}

func imported(t *testing.T, address, more string) string {
	file := filepath.Join(testkit.Folder(t, map[string]string{"b.xml": `<BindingInfo><ReceivePortCollection><ReceivePort Name="P"><ReceiveLocations>
		<ReceiveLocation Name="L"><Address>` + address + `</Address><ReceivePipeline Name="` + defaultPipelines + `PassThruReceive"/>` + more +
		`</ReceiveLocation></ReceiveLocations></ReceivePort></ReceivePortCollection></BindingInfo>`}), "b.xml")
	result, err := Import([]string{file}, Options{App: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return string(result.YAML)
}

func TestSecretsInAddressesAndStatements(t *testing.T) {
	for address, want := range map[string]string{
		"oracledb://User=etl;Password=hunter2@db.invalid:1521/live/Dedicated": "oracle://etl@db.invalid:1521/live",
		"oracledb://User=etl;Password=a@hunter2/b@db.invalid/live":            "oracle://etl@db.invalid:1521/live",
		"oracledb://Password=hunter2;User=etl@db.invalid/live":                "${L_URL}",
		"mssql://etl:hunter2@db.invalid//live":                                "sqlserver://etl@db.invalid",
	} {
		got := imported(t, address, `<ReceiveLocationTransportTypeData><CustomProps>
			<pollingStatement>SET ROLE a IDENTIFIED BY hunter2; SELECT 1</pollingStatement></CustomProps></ReceiveLocationTransportTypeData>`)
		if strings.Contains(got, "hunter2") || !strings.Contains(got, want) || !strings.Contains(got, "BY ${L_SECRET};") {
			t.Errorf("%s: want %s and no password in\n%s", address, want, got)
		}
	}
}

func TestWindowIsInItsZone(t *testing.T) {
	got := imported(t, "in/*", `<ReceiveLocationTransportType Name="FILE"/><ReceiveLocationServiceWindowEnabled>true</ReceiveLocationServiceWindowEnabled>
		<ReceiveLocationFromTime>2000-01-01T09:00:00+09:00</ReceiveLocationFromTime><ReceiveLocationToTime>2000-01-01T17:00:00+09:00</ReceiveLocationToTime>
		<ScheduleTimeZone>Tokyo Standard Time</ScheduleTimeZone>`)
	if !strings.Contains(got, `{from: "09:00", to: "17:00", zone: Asia/Tokyo}`) {
		t.Error(got)
	}
}

func TestLimitsRefuseBindingsThatAreTooLarge(t *testing.T) {
	for want, content := range map[string]string{
		"2000000 tags":                  strings.Repeat("<a/>", 2_000_000),
		"nested more than 10000 deep":   strings.Repeat("<a>", 20_000),
		"at most 20000 ports, location": "<SendPortCollection>" + strings.Repeat(`<SendPort Name="P"/>`, mostParts+1) + "</SendPortCollection>",
	} {
		file := filepath.Join(testkit.Folder(t, map[string]string{"b.xml": "<BindingInfo>" + content + "</BindingInfo>"}), "b.xml")
		if _, err := Import([]string{file}, Options{App: t.TempDir()}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for want, got := range map[string]string{
		"at most 1024 bytes":    imported(t, "C:"+strings.Repeat("/a", 100_000)+"/*", `<ReceiveLocationTransportType Name="FILE"/>`),
		"more than 100000 tags": imported(t, "in/*", "<ReceivePipelineData>"+strings.Repeat("&lt;a/>", mostInner+1)+"</ReceivePipelineData>"),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %s in\n%.2000s", want, got)
		}
	}
}

// FuzzReaders takes its input for a binding file and for a pipeline. Whatever reads as bindings must give an application that loads.
func FuzzReaders(f *testing.F) {
	for _, pattern := range []string{"*/*.btp", "*.xml"} {
		files, _ := filepath.Glob(filepath.Join(testkit.Root(), "examples", "biztalk", pattern))
		for _, file := range files {
			f.Add(testkit.Read(f, file))
		}
	}
	script, err := os.ReadFile(filepath.Join(testkit.Root(), "cmd", "sheaf", "testdata", "import_ports.txtar"))
	if err != nil {
		f.Fatal(err)
	}
	for _, file := range txtar.Parse(script).Files {
		f.Add(file.Data)
	}
	app := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		root, err := readXML(bytes.NewReader(data))
		if err != nil {
			return
		}
		im := newImporter(&solution{Index: btproj.Scan()}, Options{App: app})
		p := &part{Item: new(Item)}
		for _, c := range p.designed(root) {
			im.disassemble(p, c, &c)
			im.assembleXML(p, c)
		}
		b, err := bindingsOf(root)
		if err != nil {
			return
		}
		im.merge(b)
		im.Bindings = []string{"bindings.xml"}
		if _, err := im.convert(); err != nil {
			t.Fatalf("%v in\n%s", err, im.write(true))
		}
	})
}
