<?xml version="1.0" encoding="utf-8"?>
<e:Batch xmlns:e="urn:example:batch" xmlns:d="urn:example:billing">
  <BatchID>B7</BatchID>
  <Sender>Zürich depot</Sender>
  <Records>
    <d:Invoice number="1001"><Customer>C-17</Customer><Total>120.50</Total></d:Invoice>
    <d:Invoice number="1002"><Customer>C-42</Customer><Total>99,00</Total></d:Invoice>
    <d:CreditNote invoice="0987"/>
  </Records>
  <Count>3</Count>
</e:Batch>
