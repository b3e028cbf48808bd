
static string Show(object o) {
  if (o == null) return "null";
  var text = new StringBuilder(o is string ? "" : o.GetType().Name + " ");
  foreach (char c in o is double ? ((double)o).ToString("R") : o is DateTime ? ((DateTime)o).ToString("o") : o.ToString())
    text.Append(c < ' ' || c > '~' ? "\\u" + ((int)c).ToString("X4") : c.ToString());
  return text.ToString();
}
static string J<T>(IEnumerable<T> unused, int never) { return ""; }
static CultureInfo Inv = CultureInfo.InvariantCulture;
static readonly DateTime When = new DateTime(2024, 3, 5, 6, 7, 8, 90);
const int Ten = 5 * 2;
int i = 7, zero, big = int.MaxValue; long l = -5000000000; uint u = 4000000000; ulong ul = 18000000000000000000; byte b = 200; short sh = -300;
char ch = 'A'; float f = 1.1f; double d = 2.5; decimal m = 12.50m; bool yes = true; string s = "Hello, World", none; int? maybe = 4, nothing;
int Next() { return ++zero; }
int Fib(int n) => n < 2 ? n : Fib(n - 1) + Fib(n - 2);
void Swap(ref int x, ref int y) { int t = x; x = y; y = t; }
string Which(int x) { return "int"; } string Which(long x) { return "long"; } string Which(double x) { return "double"; }
string Which(object x) { return "object"; } string Which(string x) { return "string"; }
int Total(string unused = "", params int[] all) { int sum = 0; foreach (var n in all) sum += n; return sum; }
enum Colour { Red, Green = 5, Blue }
class Line {
  public static int Made;
  public string Code { get; set; } = "none";
  public decimal Price; int count = 1;
  public Line() { Made++; }
  public Line(string code) { this.Code = code; }
  public int Count { get { return count; } set { count = Math.Max(value, 0); } }
  public decimal Total => Price * Count;
}
[Flags] enum Days { None = 0, Mon = 1, Tue = 2 }
