<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:d="urn:example:billing">
  <xsl:template match="/d:Invoice">
    <xsl:message terminate="yes">invoice <xsl:value-of select="@number"/> of <xsl:value-of select="Customer"/> has a total below zero</xsl:message>
  </xsl:template>
</xsl:stylesheet>
