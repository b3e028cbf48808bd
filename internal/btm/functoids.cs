public bool IsNumeric(string s) { double d = 0; return IsNumeric(s, ref d); }
public bool IsNumeric(string s, ref double d) {
  return Double.TryParse(s, System.Globalization.NumberStyles.Float | System.Globalization.NumberStyles.AllowThousands,
    System.Globalization.CultureInfo.InvariantCulture, out d);
}

public bool IsDate(string s) {
  DateTime d;
  return DateTime.TryParse(s, System.Globalization.CultureInfo.InvariantCulture, System.Globalization.DateTimeStyles.None, out d);
}

public bool ValToBool(string s) {
  double d = 0;
  return s != null && s.Trim().ToLowerInvariant() == "true" || s != null && IsNumeric(s.Trim(), ref d) && d > 0;
}

public string FunctoidNumber(double d) {
  return d.ToString(System.Globalization.CultureInfo.InvariantCulture);
}

public int FunctoidCount(string s) {
  double d = 0;
  return IsNumeric(s, ref d) && d < 2147483648.0 && d > 0 ? (int)d : 0;
}

public string FunctoidFold(char op, string[] all) {
  double result = 0, d = 0;
  for (int i = 0; i < all.Length; i++) {
    if (!IsNumeric(all[i], ref d)) return "";
    result = i == 0 ? d : op == '+' ? result + d : op == '-' ? result - d : op == '*' ? result * d : op == '<' ? Math.Min(result, d) : Math.Max(result, d);
  }
  return FunctoidNumber(result);
}

public string StringConcat(...) {
  return String.Concat( ... );
}

public int StringFind(string s, string sought) {
  return sought == "" ? 0 : s.IndexOf(sought, StringComparison.Ordinal) + 1;
}

public int StringSize(string s) {
  return s.Length;
}

public string StringLeft(string s, string n) {
  return s.Substring(0, Math.Min(FunctoidCount(n), s.Length));
}

public string StringRight(string s, string n) {
  return s.Substring(s.Length - Math.Min(FunctoidCount(n), s.Length));
}

public string StringSubstring(string s, string first, string last) {
  int i = FunctoidCount(first), j = Math.Min(FunctoidCount(last), s.Length);
  return i >= 1 && j >= i ? s.Substring(i - 1, j - i + 1) : "";
}

public string StringLowerCase(string s) {
  return s.ToLowerInvariant();
}

public string StringUpperCase(string s) {
  return s.ToUpperInvariant();
}

public string StringTrimLeft(string s) {
  return s.TrimStart();
}

public string StringTrimRight(string s) {
  return s.TrimEnd();
}

public string MathAdd(...) {
  return FunctoidFold('+', new string[] { ... });
}

public string MathSubtract(...) {
  return FunctoidFold('-', new string[] { ... });
}

public string MathMultiply(...) {
  return FunctoidFold('*', new string[] { ... });
}

public string MathMin(...) {
  return FunctoidFold('<', new string[] { ... });
}

public string MathMax(...) {
  return FunctoidFold('>', new string[] { ... });
}

public string MathDivide(string a, string b) {
  double x = 0, y = 0;
  return IsNumeric(a, ref x) && IsNumeric(b, ref y) && y != 0 ? FunctoidNumber(x / y) : "";
}

public string MathMod(string a, string b) {
  double x = 0, y = 0;
  return IsNumeric(a, ref x) && IsNumeric(b, ref y) && y != 0 ? FunctoidNumber(x % y) : "";
}

public string MathRound(string a, string b) {
  double x = 0, y = 0;
  return IsNumeric(a, ref x) && IsNumeric(b, ref y) && y > -1 && y < 16 ? FunctoidNumber(Math.Round(x, (int)y)) : "";
}
public string MathRound(string s) { return MathRound(s, "0"); }

public string SciPow(string a, string b) {
  double x = 0, y = 0;
  return IsNumeric(a, ref x) && IsNumeric(b, ref y) && !Double.IsNaN(Math.Pow(x, y)) ? FunctoidNumber(Math.Pow(x, y)) : "";
}

public string SciLogn(string a, string b) {
  double x = 0, y = 0;
  return IsNumeric(a, ref x) && IsNumeric(b, ref y) && x > 0 && y > 0 && y != 1 ? FunctoidNumber(Math.Log(x) / Math.Log(y)) : "";
}

public string MathAbs(string s) {
  double x = 0;
  return IsNumeric(s, ref x) ? FunctoidNumber(Math.Abs(x)) : "";
}

public string MathInt(string s) {
  double x = 0;
  return IsNumeric(s, ref x) && x >= -2147483648.0 && x < 2147483647.5 ? FunctoidNumber(Math.Floor(x)) : "";
}

public string MathSqrt(string s) {
  double x = 0;
  return IsNumeric(s, ref x) && x >= 0 ? FunctoidNumber(Math.Sqrt(x)) : "";
}

public string SciArcTan(string s) {
  double x = 0;
  return IsNumeric(s, ref x) ? FunctoidNumber(Math.Atan(x)) : "";
}

public string SciCos(string s) {
  double x = 0;
  return IsNumeric(s, ref x) ? FunctoidNumber(Math.Cos(x)) : "";
}

public string SciSin(string s) {
  double x = 0;
  return IsNumeric(s, ref x) ? FunctoidNumber(Math.Sin(x)) : "";
}

public string SciTan(string s) {
  double x = 0;
  return IsNumeric(s, ref x) ? FunctoidNumber(Math.Tan(x)) : "";
}

public string SciExp(string s) {
  double x = 0;
  return IsNumeric(s, ref x) ? FunctoidNumber(Math.Exp(x)) : "";
}

public string SciExp10(string s) {
  double x = 0;
  return IsNumeric(s, ref x) ? FunctoidNumber(Math.Pow(10, x)) : "";
}

public string SciLog(string s) {
  double x = 0;
  return IsNumeric(s, ref x) && x > 0 ? FunctoidNumber(Math.Log(x)) : "";
}

public string SciLog10(string s) {
  double x = 0;
  return IsNumeric(s, ref x) && x > 0 ? FunctoidNumber(Math.Log10(x)) : "";
}

public string DateAddDays(string date, string days) {
  double x = 0;
  if (!IsDate(date) || !IsNumeric(days, ref x)) return "";
  return DateTime.Parse(date, System.Globalization.CultureInfo.InvariantCulture).AddDays((int)x).ToString("yyyy-MM-dd", System.Globalization.CultureInfo.InvariantCulture);
}

public string DateCurrentDate() {
  return DateTime.Now.ToString("yyyy-MM-dd", System.Globalization.CultureInfo.InvariantCulture);
}

public string DateCurrentTime() {
  return DateTime.Now.ToString("HH:mm:ss", System.Globalization.CultureInfo.InvariantCulture);
}

public string DateCurrentDateTime() {
  return DateTime.Now.ToString("s", System.Globalization.CultureInfo.InvariantCulture);
}

public string ConvertAsc(string s) {
  return s == "" ? "" : ((int)s[0]).ToString();
}

public string ConvertChr(string s) {
  double x = 0;
  return IsNumeric(s, ref x) && x >= 1 && x < 128 ? ((char)(int)x).ToString() : "";
}

public string ConvertHex(string s) {
  double x = 0;
  return IsNumeric(s, ref x) ? ((int)x).ToString("X") : "";
}

public string ConvertOct(string s) {
  double x = 0;
  return IsNumeric(s, ref x) ? Convert.ToString((int)x, 8) : "";
}

public bool LogicalGt(string a, string b) {
  double x = 0, y = 0;
  return IsNumeric(a, ref x) && IsNumeric(b, ref y) ? x > y : String.CompareOrdinal(a, b) > 0;
}

public bool LogicalGte(string a, string b) {
  double x = 0, y = 0;
  return IsNumeric(a, ref x) && IsNumeric(b, ref y) ? x >= y : String.CompareOrdinal(a, b) >= 0;
}

public bool LogicalLt(string a, string b) {
  double x = 0, y = 0;
  return IsNumeric(a, ref x) && IsNumeric(b, ref y) ? x < y : String.CompareOrdinal(a, b) < 0;
}

public bool LogicalLte(string a, string b) {
  double x = 0, y = 0;
  return IsNumeric(a, ref x) && IsNumeric(b, ref y) ? x <= y : String.CompareOrdinal(a, b) <= 0;
}

public bool LogicalEq(string a, string b) {
  double x = 0, y = 0;
  return IsNumeric(a, ref x) && IsNumeric(b, ref y) ? x == y : String.CompareOrdinal(a, b) == 0;
}

public bool LogicalNe(string a, string b) {
  double x = 0, y = 0;
  return IsNumeric(a, ref x) && IsNumeric(b, ref y) ? x != y : String.CompareOrdinal(a, b) != 0;
}

public bool LogicalIsString(string s) {
  return !String.IsNullOrEmpty(s);
}

public bool LogicalIsDate(string s) {
  return IsDate(s);
}

public bool LogicalIsNumeric(string s) {
  return IsNumeric(s);
}

public bool LogicalNot(string s) {
  return !ValToBool(s);
}

public bool LogicalExistence(bool exists) {
  return exists;
}

public bool LogicalOr(...) {
  foreach (string s in new string[] { ... }) if (ValToBool(s)) return true;
  return false;
}

public bool LogicalAnd(...) {
  foreach (string s in new string[] { ... }) if (!ValToBool(s)) return false;
  return true;
}

public double[] FunctoidTally(int slot) {
  while (functoidTallies.Count <= slot) functoidTallies.Add(new double[2]);
  return (double[])functoidTallies[slot];
}
ArrayList functoidTallies = new ArrayList();

public string InitCumulativeSum(int slot) {
  FunctoidTally(slot)[0] = 0;
  return "";
}

public string AddToCumulativeSum(int slot, string s, string scope) {
  double d = 0;
  double[] t = FunctoidTally(slot);
  if (IsNumeric(s, ref d)) { t[1] = t[0] == 0 ? d : t[1] + d; t[0]++; }
  return scope == "unread" ? "" : GetCumulativeSum(slot);
}

public string GetCumulativeSum(int slot) {
  double[] t = FunctoidTally(slot);
  return t[0] == 0 ? "" : FunctoidNumber(t[1]);
}

public string InitCumulativeAvg(int slot) {
  FunctoidTally(slot)[0] = 0;
  return "";
}

public string AddToCumulativeAvg(int slot, string s, string scope) {
  double d = 0;
  double[] t = FunctoidTally(slot);
  if (IsNumeric(s, ref d)) { t[1] = t[0] == 0 ? d : t[1] + d; t[0]++; }
  return scope == "unread" ? "" : GetCumulativeAvg(slot);
}

public string GetCumulativeAvg(int slot) {
  double[] t = FunctoidTally(slot);
  return t[0] == 0 ? "" : FunctoidNumber(t[1] / t[0]);
}

public string InitCumulativeMin(int slot) {
  FunctoidTally(slot)[0] = 0;
  return "";
}

public string AddToCumulativeMin(int slot, string s, string scope) {
  double d = 0;
  double[] t = FunctoidTally(slot);
  if (IsNumeric(s, ref d)) { t[1] = t[0] == 0 ? d : Math.Min(t[1], d); t[0]++; }
  return scope == "unread" ? "" : GetCumulativeMin(slot);
}

public string GetCumulativeMin(int slot) {
  double[] t = FunctoidTally(slot);
  return t[0] == 0 ? "" : FunctoidNumber(t[1]);
}

public string InitCumulativeMax(int slot) {
  FunctoidTally(slot)[0] = 0;
  return "";
}

public string AddToCumulativeMax(int slot, string s, string scope) {
  double d = 0;
  double[] t = FunctoidTally(slot);
  if (IsNumeric(s, ref d)) { t[1] = t[0] == 0 ? d : Math.Max(t[1], d); t[0]++; }
  return scope == "unread" ? "" : GetCumulativeMax(slot);
}

public string GetCumulativeMax(int slot) {
  double[] t = FunctoidTally(slot);
  return t[0] == 0 ? "" : FunctoidNumber(t[1]);
}

public StringBuilder FunctoidText(int slot) {
  while (functoidTexts.Count <= slot) functoidTexts.Add(new StringBuilder());
  return (StringBuilder)functoidTexts[slot];
}
ArrayList functoidTexts = new ArrayList();

public string InitCumulativeConcat(int slot) {
  FunctoidText(slot).Length = 0;
  return "";
}

public string AddToCumulativeConcat(int slot, string s, string scope) {
  FunctoidText(slot).Append(s);
  return scope == "unread" ? "" : GetCumulativeConcat(slot);
}

public string GetCumulativeConcat(int slot) {
  return FunctoidText(slot).ToString();
}
