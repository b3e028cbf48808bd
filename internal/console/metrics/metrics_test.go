package metrics

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/operator"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// afterBadBatch returns the operator of the invoices example, which has run once and stopped.
func afterBadBatch(t *testing.T) *operator.Operator {
	dir, settled := t.TempDir(), time.Now().Add(-time.Hour)
	input := filepath.Join(dir, "in", "payroll.xml")
	err := errors.Join(os.CopyFS(dir, os.DirFS(filepath.Join(testkit.Root(), "examples", "invoices"))), os.Mkdir(filepath.Dir(input), 0o700),
		os.Rename(filepath.Join(dir, "bad-total.xml"), input), os.Chtimes(input, settled, settled))
	app, loadErr := engine.Load(dir, slog.New(slog.DiscardHandler))
	if err = errors.Join(err, loadErr); err == nil {
		_, err = app.Run(t.Context(), true)
	}
	if err != nil {
		t.Fatal(err)
	}
	o := operator.Of(app)
	t.Cleanup(func() { _ = o.Close() }) // it has changed nothing
	return o
}

func ask(o *operator.Operator, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	New(o).ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w
}

func TestMetricsCountAndTellNothingOfMessages(t *testing.T) {
	o := afterBadBatch(t)
	text := ask(o, "/metrics").Body.String()
	for _, line := range []string{
		`sheaf_messages_suspended{direction="receive",port="RP_Billing"} 1`, `sheaf_messages_suspended{direction="send",port="Invoices"} 0`,
		`sheaf_messages_delivered_total{direction="send",port="Invoices"} 1`, `sheaf_backlog_age_seconds{direction="send",port="Invoices"} 0`,
		`sheaf_received_records_total{direction="receive",location="Drop",port="RP_Billing"} 3`, "sheaf_store_up 1", "sheaf_hosts 0",
	} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("there is no %s in\n%s", line, text)
		}
	}
	if found := regexp.MustCompile(`(?m)payroll|99,00|B7|^[^#s]`).FindString(strings.TrimSpace(text)); found != "" {
		t.Errorf("found %q in\n%s", found, text)
	}
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("got %v, %v", problems, err)
	}
	if health, ready := ask(o, "/healthz").Code, ask(o, "/readyz").Code; health != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("with no engine, health is %d and readiness %d", health, ready)
	}
	if err := o.Close(); err != nil || !strings.Contains(ask(o, "/metrics").Body.String(), "\nsheaf_store_up 0\n") {
		t.Errorf("a store that cannot be read is not reported: %v", err)
	}
}

func TestManualAndItsRulesNameTheMetricsThatExist(t *testing.T) {
	text, manual := ask(afterBadBatch(t), "/metrics").Body.String(), string(testkit.Read(t, filepath.Join(testkit.Root(), "docs", "monitoring.md")))
	names := regexp.MustCompile(`\bsheaf_\w+`)
	for _, name := range names.FindAllString(manual, -1) {
		if !strings.Contains(text, "# TYPE "+name+" ") {
			t.Errorf("the manual names %s, which does not exist", name)
		}
	}
	for _, name := range names.FindAllString(text, -1) {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	if err := yaml.Unmarshal([]byte(regexp.MustCompile("(?s)```yaml\n(groups:.*?)```").FindStringSubmatch(manual)[1]), &file); err != nil {
		t.Fatal(err)
	} else if len(file.Groups[0].Rules) < 3 {
		t.Fatalf("the rules are %+v", file)
	}
	for _, rule := range file.Groups[0].Rules {
		series := regexp.MustCompile(`(?m)^` + names.FindString(rule.Expr) + `[{ ].*`).FindString(text)
		for _, by := range regexp.MustCompile(`by \((.*?)\)`).FindAllStringSubmatch(rule.Expr, -1) {
			for label := range strings.SplitSeq(by[1], ", ") {
				if label != "job" && !strings.Contains(series, label+`="`) {
					t.Errorf("%s groups by %s, which %s lacks", rule.Alert, label, series)
				}
			}
		}
	}
}

func TestAnswersAreReusedInProportionToTheirCost(t *testing.T) {
	asked := 0
	slow := remember(func() (int, error) {
		time.Sleep(100 * time.Millisecond)
		asked++
		return asked, nil
	})
	for range 100 {
		if n, _ := slow(); n != 1 {
			t.Fatalf("it was asked %d times", n)
		}
	}
}
