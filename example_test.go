package sheaf_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/sheaf-engine/sheaf"
)

func ExampleSplit() {
	schemas, err := sheaf.LoadSchemas("examples/invoices/schemas")
	if err != nil {
		log.Fatal(err)
	}
	batch, err := os.Open("examples/invoices/batch.xml")
	if err != nil {
		log.Fatal(err)
	}
	defer batch.Close()

	for record, err := range sheaf.Split(context.Background(), batch, sheaf.SplitOptions{Schemas: schemas}) {
		if err != nil {
			fmt.Println(err)
			return
		}
		id, _ := record.Property("BatchID")
		count, _ := record.Property("Count")
		n, _ := count.Int()
		fmt.Printf("%s, %d of %d: %s\n", id, record.Seq, n, record.Type)
	}
	// Output:
	// B7, 1 of 3: urn:example:billing#Invoice
	// B7, 2 of 3: urn:example:billing#Invoice
	// B7, 3 of 3: urn:example:billing#CreditNote
}

func ExampleSplit_withoutSchemas() {
	batch := strings.NewReader(`<Rows xmlns="urn:hr"><Row id="1"/><Row id="2"/></Rows>`)
	for record, err := range sheaf.Split(context.Background(), batch, sheaf.SplitOptions{At: "/Rows"}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(string(record.Body))
	}
	// Output:
	// <Row id="1" xmlns="urn:hr"/>
	// <Row id="2" xmlns="urn:hr"/>
}

func ExampleSplit_recoverable() {
	schemas, err := sheaf.LoadSchemas("examples/invoices/schemas")
	if err != nil {
		log.Fatal(err)
	}
	batch, err := os.Open("examples/invoices/bad-total.xml")
	if err != nil {
		log.Fatal(err)
	}
	defer batch.Close()

	for record, err := range sheaf.Split(context.Background(), batch, sheaf.SplitOptions{Schemas: schemas, Recoverable: true}) {
		if bad, ok := errors.AsType[*sheaf.Error](err); ok && bad.Rejected {
			fmt.Println(record.Seq, "rejected on line", bad.Line)
			continue
		} else if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(record.Seq, "accepted")
	}
	// Output:
	// 1 accepted
	// 2 rejected on line 7
	// 3 accepted
}

// This keeps only the credit notes, restores the header, and counts afresh.
func ExampleJoin() {
	schemas, err := sheaf.LoadSchemas("examples/invoices/schemas")
	if err != nil {
		log.Fatal(err)
	}
	batch, err := os.Open("examples/invoices/batch.xml")
	if err != nil {
		log.Fatal(err)
	}
	defer batch.Close()

	ctx := context.Background()
	creditNotes := func(yield func(sheaf.Record, error) bool) {
		for record, err := range sheaf.Split(ctx, batch, sheaf.SplitOptions{Schemas: schemas}) {
			if (err != nil || record.Type == "urn:example:billing#CreditNote") && !yield(record, err) {
				return
			}
		}
	}
	if err := sheaf.Join(ctx, os.Stdout, creditNotes, sheaf.JoinOptions{Schemas: schemas, Count: "Count"}); err != nil {
		fmt.Println(err)
	}
	// Output:
	// <?xml version="1.0" encoding="utf-8"?>
	// <ns0:Batch xmlns:ns0="urn:example:batch"><BatchID>B7</BatchID><Sender>Zürich depot</Sender><Records>
	// <d:CreditNote invoice="0987" xmlns:e="urn:example:batch" xmlns:d="urn:example:billing"/>
	// </Records><Count>1</Count></ns0:Batch>
}

func ExampleValidate() {
	err := sheaf.Validate(context.Background(), strings.NewReader("<Order>\n<Note>R&D</Note></Order>"), sheaf.Limits{})
	fmt.Println(err)
	// Output:
	// 2:8: expected a reference such as &amp; but found a bare "&"; write it as &amp;
}
