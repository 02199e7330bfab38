//! Makes up manifests, in every style that YAML has and with the slips that people make.

use fastrand::Rng;

/// Scalars as they are typed, which fit inside brackets and outside.
const SCALARS: &[&str] = &[
    "a",
    "web server",
    "100m",
    "1Gi",
    "1.2.3",
    "é",
    "🚀",
    "\u{ff21}",
    "a#b",
    "a:b",
    "http://h:80/p",
    "-c",
    "--v=4",
    "-x",
    "$(A)",
    "a'b",
    "a\"b",
    "a!",
    "=",
    "<<",
    "y",
    "Y",
    "n",
    "N",
    "yes",
    "No",
    "on",
    "OFF",
    "oN",
    "true",
    "False",
    "~",
    "null",
    "Null",
    "nULL",
    "0",
    "-0",
    "+1",
    "7",
    "0644",
    "-0644",
    "08",
    "0o17",
    "0O17",
    "0x1F",
    "-0x1f",
    "0X1f",
    "0x",
    "0b11",
    "-0b11",
    "0b-1",
    "0b2",
    "1_000",
    "1_",
    "_1",
    "+_1",
    "1.0",
    "1.30",
    "1.",
    ".5",
    "-.5",
    ".5_0",
    "._5",
    "1e3",
    "1E-7",
    "1e21",
    "1e400",
    "1e",
    "-0.0",
    "0x1p4",
    "12:30",
    "nan",
    "inf",
    "+inf",
    "9223372036854775807",
    "9223372036854775808",
    "-9223372036854775809",
    "18446744073709551616",
    "0xFFFFFFFFFFFFFFFF",
    "9007199254740993.0",
    "123456789.123456789",
    "2001-12-14",
    "2001-12-14T21:59:43.10Z",
    "''",
    "'y'",
    "'it''s'",
    "'a\\'",
    "'a!', 'b'",
    "\"\"",
    "\"1\"",
    "\"null\"",
    "\"a\\tb\\n\"",
    "\"\\'\"",
    "\"\\\\'\"",
    "\"\\x41\\u00e9\\U0001F680\"",
    "\"\\0\\e\\N\\_\\L\\x7f\"",
    "\"hi!, you\"",
    "\"a\u{85}b\"",
    "\"a\u{2028}b\"",
    "!!str 1",
    "!!str",
    "!!int \"3\"",
    "!!float 3",
    "!!bool 'yes'",
    "!!null ''",
    "!!binary aGk=",
    "!!binary /+KCaGk=",
    "!own 12",
    "! 12",
    "!<tag:yaml.org,2002:str> 7",
    "!!timestamp 2001-12-14",
];
const INSIDE_BRACKETS: &[&str] = &["-", "a:", "a: b", "\"a\":1", "? a : b", "!, a", "!!str, a", "a\n b", "'a\n\n b'"];
const OUTSIDE_BRACKETS: &[&str] = &["", "a, b", "a[0]", "a {b}", "::1", "?a", "a?b", "hello!, you", "a\tb", "\"b\"# c"];
/// No two of these differ in Go and are alike in JSON, for then kubectl would keep either by chance.
const KEYS: &[&str] = &[
    "a",
    "b",
    "c",
    "d",
    "e f",
    "'g'",
    "\"h\"",
    "a.b/c",
    "é",
    "y",
    "on",
    "N",
    "80",
    "0644",
    "0x10",
    "1.30",
    "2.5e7",
    "0.00001",
    ".inf",
    "2001-12-14",
    "'<<'",
    "!!str 5",
];
const JSON_VALUES: &[&str] = &[
    "null",
    "true",
    "\"y\"",
    "\"1\"",
    "1.0",
    "-0",
    "1e3",
    "1E+30",
    "0.1",
    "12345678901234567890",
    "\"\\ud83d\\ude80\"",
    "\"\\ud83d\"",
    "\"\\\\ud83d\\/\"",
    "\"\u{7f}\u{85} \u{2028}\"",
    "\"a: b # c\"",
    "{\"<<\": {\"a\": 1}}",
    "{\"on\"\n:\t1}",
    "{\"a\": 1, \"a\": 2}",
    "[]",
    "[1,[2,{}]]",
];
const SLIPS: &[&str] = &[
    "", "", " ", "  ", "\t", "\n", "\n ", "\n\n", ":", ": ", "- ", "-", ",", "[", "]", "{", "}", "'", "\"", "#", " #",
    "\\", "?", "? ", "!", "&a ", "*a", "|", ">", "%", "\n...\n", "\n---\n", "\u{a0}", "\u{feff}",
];

pub struct Typist {
    random: Rng,
    /// The anchors of this document so far, each with whether it is a map's.
    anchors: Vec<(String, bool)>,
}

impl Typist {
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), anchors: Vec::new() }
    }

    /// A file, as some editor saves it.
    pub fn file(&mut self) -> Vec<u8> {
        let mut text = if self.one_in(8) { self.json() } else { self.yaml() };
        while self.one_in(3) {
            let start = text.floor_char_boundary(self.random.usize(..text.len()));
            let end = text.ceil_char_boundary(start + self.random.usize(..2));
            text.replace_range(start..end, self.pick(SLIPS));
        }
        match self.random.u8(..20) {
            0 => text.replace('\n', "\r\n").into_bytes(),
            1 => format!("\u{feff}{text}").into_bytes(),
            2 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            3 => text.chars().map(|letter| u8::try_from(letter).unwrap_or(b'x')).collect(),
            4 | 5 => text.trim_end().into(),
            _ => text.into_bytes(),
        }
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn json(&mut self) -> String {
        let mut text = String::new();
        for _ in 0..self.random.u8(1..4) {
            let fields = format!(r#""metadata": {{"name": "a"}}, "x": {}"#, self.pick(JSON_VALUES));
            text += &match self.one_in(4) {
                true => format!(r#"{{"apiVersion": "v1", "kind": "PodList", "items": [{{{fields}}}]}}"#),
                false => format!(r#"{{"apiVersion": "v1", "kind": "Pod", {fields}}}"#),
            };
            text += self.pick(&["\n", "\n", "", " ", "\n---\n"]);
        }
        text
    }

    fn yaml(&mut self) -> String {
        let mut text = self.pick(&["", "", "---\n", "# why\n\n", "---\n---\n"]).to_owned();
        loop {
            self.anchors.clear();
            let indent = if self.one_in(10) { 2 } else { 0 };
            let margin = " ".repeat(indent);
            let (kind, items) = match self.random.u8(..12) {
                0 => ("List", "items: [{apiVersion: v1, kind: Pod, metadata: {name: b}}]"),
                1 => ("List", "items:"),
                2 => ("Pod", "metadata: {name: '', generateName: a-}"),
                _ => ("Pod", "metadata: {name: a}"),
            };
            text += &format!("{margin}apiVersion: v1\n{margin}kind: {kind}\n{margin}{items}\n");
            text += &self.block_map(indent, 3);
            if !self.one_in(5) {
                return text;
            }
            text +=
                self.pick(&["---\n", "--- \n", "--- # next\n", "---\n\u{feff}", "...\n---\n", "---\n# none\n---\n"]);
        }
    }

    fn block_map(&mut self, indent: usize, depth: u8) -> String {
        let margin = " ".repeat(indent);
        let mut text = String::new();
        for _ in 0..self.random.u8(1..4) {
            let key = self.pick(KEYS);
            text += &match (self.random.u8(..14), self.alias(true), self.alias(false)) {
                (0..3, Some(map), _) => format!("{margin}<<: {map}\n"),
                (3, Some(map), _) => format!("{margin}<<: [{{a: first}}, {map}]\n"),
                (4, _, Some(alias)) => format!("{margin}{alias}: a\n"),
                (5, ..) => format!("{margin}? {key}\n{margin}:{}", self.block_value(indent, depth)),
                (6, ..) => format!("# why\n{margin}{key} :{}", self.block_value(indent, depth)),
                _ => format!("{margin}{key}:{}", self.block_value(indent, depth)),
            };
        }
        text
    }

    /// What follows the `:` or the `-` of something at this indentation.
    fn block_value(&mut self, indent: usize, depth: u8) -> String {
        let inner = indent + self.random.usize(1..5);
        let (margin, inner_margin) = (" ".repeat(indent), " ".repeat(inner));
        let form = self.random.u8(if depth == 0 { 4 } else { 0 }..12);
        let value = match form {
            0 | 1 => format!("\n{}", self.block_map(inner, depth - 1)),
            2 => {
                let column = if self.random.bool() { indent } else { inner };
                let item = |_| format!("\n{}-{}", " ".repeat(column), self.block_value(column, depth - 1).trim_end());
                (0..2).map(item).collect::<String>() + "\n"
            }
            3 => format!(" {}\n", self.flow(&margin, depth)),
            4 => {
                let header = self.pick(&["|", "|-", "|+", ">", ">-", ">+", "|1", "| # why"]);
                let lines =
                    (0..3).map(|_| format!("{inner_margin}{}\n", self.pick(&["a", "", " b", "# c", "\td", "e: f "])));
                format!(" {header}\n{}", lines.collect::<String>())
            }
            5 => {
                let quote = self.pick(&["'", "\"", ""]);
                format!(" {quote}a {{\n{inner_margin}b{}\n{margin}}}{quote}\n", self.pick(&["", "\n", "\\", " "]))
            }
            6 => format!(" {}\n", self.pick(OUTSIDE_BRACKETS)),
            7 => return format!(" {}\n", self.alias(self.anchors.len() > 1).unwrap_or_default()),
            _ => format!(
                "{}{}{}\n",
                self.pick(&[" ", " ", "\t"]),
                self.pick(SCALARS),
                self.pick(&["", "", " # why", " "])
            ),
        };
        if !self.one_in(3) {
            return value;
        }
        let name = format!("{}{}", if form < 2 { "m" } else { "s" }, self.random.u8(..3));
        self.anchors.push((name.clone(), form < 2));
        format!(" &{name}{value}")
    }

    fn flow(&mut self, margin: &str, depth: u8) -> String {
        let is_map = self.random.bool();
        let gap = match self.random.u8(..5) {
            0 => format!("\n{margin}"),
            1 => " # why\n\t".to_owned(),
            2 => String::new(),
            _ => " ".to_owned(),
        };
        let mut items = Vec::new();
        for _ in 0..self.random.u8(..4) {
            let value = match self.random.u8(..5) {
                0 if depth > 0 => self.flow(margin, depth - 1),
                1 => self.pick(INSIDE_BRACKETS).to_owned(),
                _ => self.pick(SCALARS).to_owned(),
            };
            items.push(if is_map { format!("{}: {value}", self.pick(KEYS)) } else { value });
        }
        let inside = format!("{gap}{}{}{gap}", items.join(&format!(",{gap}")), self.pick(&["", "", ","]));
        if is_map { format!("{{{inside}}}") } else { format!("[{inside}]") }
    }

    fn alias(&mut self, of_map: bool) -> Option<String> {
        let fitting: Vec<_> = self.anchors.iter().filter(|(_, is_map)| *is_map == of_map).collect();
        self.random.choice(fitting).map(|(name, _)| format!("*{name}"))
    }
}
