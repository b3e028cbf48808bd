<Products xmlns="urn:example:products" xmlns:p="urn:example:product">
  <p:Product Symbol="B-10" Description="Bolt, M10" UOM="BOX"/>
  <p:Product Symbol="W-10" Description="Washer &amp; spring" UOM="BOX"/>
  <p:Product Symbol="H-02" Description="Hinge" UOM="EA"/>
</Products>
