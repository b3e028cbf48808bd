package console

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sheaf-engine/sheaf/internal/operator"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

func startBrowser(t *testing.T) context.Context {
	program, err := exec.LookPath("chromium")
	if err != nil {
		testkit.Missing(t, "chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Env("TZ=Asia/Tokyo"))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

// A tab is signed in to a rig. Any exception in it, or anything that its content policy has to block, fails the test.
type tab struct {
	*rig
	ctx context.Context
}

func newTab(browser context.Context, t *testing.T, example string) *tab {
	b := &tab{rig: newRig(t, example)}
	ctx, closeTab := chromedp.NewContext(browser)
	b.must(chromedp.Do(ctx))
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	b.ctx = ctx
	var listener sync.WaitGroup
	complaints := chromedp.Console(ctx)
	listener.Go(func() {
		for m, err := range complaints {
			if err == nil && (m.Type == chromedp.ConsoleException || m.Type == "error") {
				t.Errorf("the browser says: %s", m.Text)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		listener.Wait()
		closeTab()
	})
	b.open("/")
	b.until(`document.activeElement.name == "name"`)
	b.submit("night shift" + kb.Tab + fullToken + kb.Enter)
	return b
}

func (b *tab) open(path string) {
	b.Helper()
	b.must(chromedp.Do(b.ctx, chromedp.Navigate(b.url+path)))
}

func (b *tab) eval(expression string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	b.must(err)
	return value
}

func (b *tab) until(expression string) {
	b.Helper()
	b.await(expression, func() bool { return b.eval(expression) == "true" })
}

const visibilityChanged = `document.dispatchEvent(new Event("visibilitychange"))`

// see waits until an element shows a text, without loading the page again. A live page is told not to wait for its timer.
func (b *tab) see(selector, text string) {
	b.Helper()
	b.until(fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.innerText).join('').includes(%q) || !%s", selector, text, visibilityChanged))
}

func (b *tab) press(keys string) { b.must(chromedp.Do(b.ctx, chromedp.KeyEvent(keys))) }

// leadsOn does something that loads another page.
func (b *tab) leadsOn(action chromedp.Action[chromedp.Void]) {
	b.Helper()
	_, err := chromedp.RunResponse(b.ctx, action)
	b.must(err)
}

func (b *tab) submit(keys string)     { b.leadsOn(chromedp.KeyEvent(keys)) }
func (b *tab) follow(selector string) { b.leadsOn(chromedp.Click(chromedp.CSS(selector))) }
func (b *tab) click(selector string) {
	b.must(chromedp.Do(b.ctx, chromedp.Click(chromedp.CSS(selector))))
}

// tabTo presses Tab until the focus is on something with this text, and checks that it can be seen all the way.
func (b *tab) tabTo(text string) {
	b.Helper()
	for range 40 {
		b.press(kb.Tab)
		if b.eval("getComputedStyle(document.activeElement).outlineStyle") == "none" {
			b.Fatalf("the focus cannot be seen on %s", b.eval("document.activeElement.outerHTML"))
		} else if b.eval("document.activeElement.textContent") == text {
			return
		}
	}
	b.Fatalf("Tab does not reach %q", text)
}

func TestInBrowser(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("the browser is left out of a short run")
	}
	browser := startBrowser(t)
	for _, c := range []struct {
		name, example string
		test          func(*tab)
	}{
		{"a mended record completes its aggregate", "shipments", mendByMouse},
		{"the keyboard alone mends a record", "shipments", mendByKeyboard},
		{"markup and script stay text", "invoices", markupStaysText},
		{"an edit keeps line ends and other bytes", "invoices", editKeepsBytes},
		{"updates leave focus and selection alone", "invoices", updatesAreQuiet},
		{"a double click acts once", "invoices", doubleClickActsOnce},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(newTab(browser, t, c.example)) })
	}
}

func (b *tab) seeTheAggregateGoOut() {
	b.see("#notice", "corrected and resumed")
	b.see("#offspring", "Delivered")
	if out := b.file("out/W42.xml"); strings.Count(out, "<s:Shipment ") != 3 || !strings.Contains(out, "<Crates>15<") {
		b.Errorf("the aggregate is %s", out)
	}
}

func mendByMouse(b *tab) {
	b.see("h1", "Waiting for input")
	b.dropBadOrder()
	b.see("#verdict", "1 message is suspended")
	b.see("#latest", "Record 2")
	b.see("#latest time", "GMT+9")
	b.follow("#latest td > a")
	b.see("#groups", "2 of 3")
	b.follow("#suspensions td > a")
	b.see("#cause", "Quantity")
	b.see("mark", "a gross")

	b.click("#mend")
	b.press("lots")
	b.follow("#save")
	b.see("#verdict", "does not pass")
	b.see("mark", "lots")
	b.until(`document.activeElement.id == "editor"`)
	b.press("144")
	b.follow("#validate")
	b.see("#verdict", "It is valid")
	id := b.messages("suspended", 1)[0].ID
	b.follow("#save")
	b.seeTheAggregateGoOut()

	b.open("/messages/" + id)
	b.see("#history", "night shift")
	b.follow("#original")
	b.see(".listing", "a gross")
	b.open("/changes")
	b.see("tbody", "night shift")
	b.open("/")
	b.see("h1", "Everything has gone out")
}

func mendByKeyboard(b *tab) {
	b.dropBadOrder()
	b.open("/")
	b.tabTo("Skip to the content")
	b.press(kb.Enter)
	b.tabTo("Open the record")
	b.submit(kb.Enter)
	b.tabTo("Edit")
	b.press(kb.Enter + "144")
	b.leadsOn(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	b.until(`document.activeElement.textContent == "Save and resume"`)
	b.submit(kb.Enter)
	b.seeTheAggregateGoOut()
}

func markupStaysText(b *tab) {
	const (
		name     = `<img src=x onerror=document.title=1>"'.xml`
		property = `"><img src=x onerror=document.title=2>`
		markup   = `</textarea></div><script>document.title=3</script><svg onload="document.title=4"/>`
	)
	b.drop(name, `<e:Batch xmlns:e="urn:example:batch" xmlns:d="urn:example:billing"><BatchID><![CDATA[`+property+`]]></BatchID><Records>`+
		`<d:Invoice number="1"><Customer><![CDATA[`+markup+`]]></Customer><Total>&lt;img src=x></Total></d:Invoice></Records></e:Batch>`)
	bad := b.messages("suspended", 1)[0]
	for _, page := range [][2]string{
		{"/", name}, {"/interchanges", name}, {"/interchanges/" + bad.Interchange, name}, {"/suspended", "<img src=x>"}, {"/terminate", "<img src=x>"},
		{link("/messages", "property", "BatchID="+property), name}, {"/messages/" + bad.ID, property}, {"/messages/" + bad.ID, markup},
	} {
		b.open(page[0])
		b.see("main", page[1])
		if made := b.eval(`document.querySelectorAll("main :is(img, script, [onload], [onerror])").length`); made != "0" {
			b.Errorf("%s made %s elements of a message", page[0], made)
		}
	}
	if text := b.eval("editor.value"); !strings.Contains(text, markup) {
		b.Errorf("the editor has %s", text)
	}
}

func editKeepsBytes(b *tab) {
	const input = "<?xml version='1.0' encoding='windows-1252'?>\r\n<d:Invoice xmlns:d='urn:example:billing' number='1'>\n" +
		"<Customer>Caf\xe9\r</Customer>\r\n<Total>1</Totl></d:Invoice>\r\n"
	b.drop("mixed.xml", input)
	id := b.messages("suspended", 1)[0].ID
	b.open("/messages/" + id)
	b.see("mark", "Totl")
	b.eval(`editor.focus(), editor.selectionStart = editor.selectionEnd = editor.value.indexOf("Totl") + 3`)
	b.press("a")
	b.follow("#save")
	b.see("#notice", "corrected and resumed")
	var got strings.Builder
	b.must(b.op.WriteBody(b.Context(), &got, operator.Selection{IDs: []string{id}}, false))
	if want := strings.Replace(input, "Totl", "Total", 1); got.String() != want {
		b.Errorf("got  %q\nwant %q", &got, want)
	}
}

func updatesAreQuiet(b *tab) {
	b.drop("first.xml", b.file("bad-total.xml"))
	b.messages("suspended", 1)
	b.open("/interchanges")
	b.eval(`window.held = document.querySelector("td a"), held.focus()`)
	b.drop("second.xml", b.file("batch.xml"))
	b.until(`document.querySelector("tbody").innerText.includes("second.xml")`) // by its timer
	b.until(`document.activeElement === held && held.textContent == "first.xml"`)

	b.eval(`getSelection().selectAllChildren(held)`)
	b.drop("third.xml", b.file("bad-total.xml"))
	b.see("#tabs b", "2")
	b.until(`getSelection() == "first.xml"`)

	// A headless tab is never hidden, so the page is told that it is.
	b.eval(`Object.defineProperty(document, "hidden", {value: true, configurable: true}), window.asked = 0, window.fetch = () => asked++`)
	b.eval(visibilityChanged)
	b.until(`asked == 0`)
	b.eval(`delete document.hidden`)
	b.until(visibilityChanged + ` && asked > 0`)
}

func doubleClickActsOnce(b *tab) {
	const click = `document.querySelector("td button").dispatchEvent(new MouseEvent("click", {detail: %d, bubbles: true, cancelable: true}))`
	b.open("/ports")
	b.eval(`window.posted = 0, addEventListener("submit", event => { posted++; event.preventDefault() })`)
	b.eval(fmt.Sprintf(click+","+click, 1, 2))
	if posted := b.eval("posted"); posted != "1" {
		b.Errorf("the form was sent %s times", posted)
	}
}
