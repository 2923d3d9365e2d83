//! Chat templates that got past the meter, or that the meter changed.

use std::path::Path;
use std::sync::LazyLock;

use quernel::{ChatOptions, ChatTemplate, Message, Metadata, ModelFile, TokenError, Tokenizer};
use quernel_tests::Parts;

static TOKENIZER: LazyLock<Tokenizer> = LazyLock::new(|| {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/text/qwen2.gguf");
    Tokenizer::from_file(&ModelFile::open(path).unwrap()).unwrap()
});

fn render(source: &str) -> Result<String, String> {
    let template = ChatTemplate::new(source).map_err(|error| error.to_string())?;
    template
        .render(&TOKENIZER, &[Message::user("Hi")], ChatOptions::default())
        .map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused(source: &str, reason: &str) {
    let message = render(source).expect_err(source);
    assert!(message.contains(reason), "{source:.200}: {message}");
}

#[test]
fn text_that_is_captured_and_never_shown_is_paid_for() {
    let (text, repeat) = ("a".repeat(100_000), "{% for _ in range(9999) %}");
    for body in [
        format!("{repeat}{text}{{% endfor %}}"),
        format!("{repeat}{{% for _ in [] %}}{{% else %}}{text}{{% endfor %}}{{% endfor %}}"),
        format!("{{% macro m() %}}{text}{{% endmacro %}}{repeat}{{% do m() %}}{{% endfor %}}"),
    ] {
        assert_refused(&format!("{{% set hidden %}}{body}{{% endset %}}"), "too large");
    }
    assert_refused("{% include 'template' %}", "`include`");
}

#[test]
fn a_container_is_paid_for_when_it_is_made() {
    for pair in ["[a, a]", "(a, a)", "{1: a, 2: a}", "dict(x=a, y=a)", "namespace(x=a, y=a)"] {
        let doublings = format!("{{% with a = {pair} %}}").repeat(40);
        assert_refused(&format!("{doublings}{{{{ a | trim }}}}{}", "{% endwith %}".repeat(40)), "too large");
    }
    let slices = "{% set a = 'a' * 999999 %}{% for _ in range(9999) %}{% if a[1:] %}{% endif %}{% endfor %}";
    assert_refused(slices, "too large");
}

#[test]
fn a_namespace_cannot_come_to_hold_itself() {
    for value in ["v", "[v]", "{'x': v}", "namespace(x=v)"] {
        assert_refused(
            &format!("{{% set v = namespace() %}}{{% set v.x = {value} %}}{{{{ v | trim }}}}"),
            "nested",
        );
    }
}

#[test]
fn lazy_sequences_do_not_nest() {
    for step in ["v.x[:]", "v.x | reverse"] {
        let body = format!("{{% for _ in range(9000) %}}{{% set v.x = {step} %}}{{% endfor %}}");
        assert_eq!(
            render(&format!("{{% set v = namespace(x=[1, 2]) %}}{body}{{{{ v.x }}}}")).unwrap(),
            "[1, 2]"
        );
    }
}

#[test]
fn no_code_is_hidden_from_the_meter() {
    let large = "{% if 'a' * 99999999 %}{% endif %}";
    assert_refused(&format!("{{#}}{{{{ ' #}}{large}' }}}}"), "too large");
    assert_refused(&format!("{{% raw %}}{{% endraws %}}{{# {{% endraw %}}{large}#}}"), "too large");
    assert_refused("{% set v = {'if': 'a'} %}{% if v.if * 99999999 %}{% endif %}", "too large");
    assert_refused("{% set elif = 'a' %}{% if elif * 99999999 %}{% endif %}", "`*` follows `elif`");
}

#[test]
fn metering_changes_no_result() {
    for (source, expected) in [
        ("{% for (a, b) in [(1, 2), (3, 4)][1:] -%}\n {{ a + b }}{% endfor %}", "7"),
        ("{% set (a, b) = 1, 2 %}{% with (c, d) = (b, a) %}{{ [c, d][0] }}{% endwith %}", "2"),
        ("{% set v = namespace() %}{% set v.x =2*3 %}{% set v.y = 1, 2 %}{{ v.x }}{{ v.y }}", "6[1, 2]"),
        (
            "{% macro m(a=[1]) %}\n{{ caller(a, 2) }}{% endmacro %}{% call(a, b) m() %}{{ a + [b] }}{% endcall %}",
            "[1, 2]",
        ),
        ("{{ 7 // 2 * 3 }} {{ 1e+1 * 1.5 + 0x1e+1 }}", "9 46.0"),
        ("{{ ' ab'[:2].strip() ~ {'k': 'c'}['k'] ~ (1 in (1, 2) and 'd') }}", "acd"),
    ] {
        assert_eq!(render(source).as_deref(), Ok(expected), "{source}");
    }
}

/// An empty `chat_template.jinja` used to drop the whole conversation without a word.
#[test]
fn a_blank_template_in_a_file_is_no_template() {
    let mut metadata = Metadata::new();
    metadata.set("tokenizer.chat_template", " \r\n");
    let file = ModelFile::from_bytes(Parts { metadata, tensors: Vec::new() }.bytes()).unwrap();
    assert!(matches!(ChatTemplate::from_file(&file), Err(TokenError::NoTemplate)));
}

/// The first two made minijinja panic, and so did Qwen3's own template on a conversation without messages.
#[test]
fn slices_are_those_of_python() {
    for (expression, expected) in [
        ("''[::-1]", ""),
        ("[][::-1]", "[]"),
        ("'abcdé'[3:0:-1]", "dcb"),
        ("'abcdé'[1:3:-1]", ""),
        ("'abcdé'[-99:99:2]", "acé"),
        ("'abcdé'[-99::-1]", ""),
        ("'abcdé'[:-99:-2]", "éca"),
        ("[1, 2, 3][::-9223372036854775807 - 1]", "[3]"),
        ("[1, 2, 3][1 * 1:][:1 + 0]", "[2]"),
        ("absent[1:]", "[]"),
    ] {
        assert_eq!(render(&format!("{{{{ {expression} }}}}")).as_deref(), Ok(expected), "{expression}");
    }
    assert_refused("{{ 'a'[::0] }}", "zero");
}

#[test]
fn what_made_minijinja_panic_or_hang_does_not_reach_it() {
    assert_eq!(
        render("{{ 'aé'.count('') }} {{ 1 if 6 is divisibleby 3 }}{{ 2 if 7 is divisibleby 3 }}").unwrap(),
        "3 1"
    );
    assert_refused("{{ 1 is divisibleby 0 }}", "1 % 0");
    assert_refused("{{ range(0, -1, -9223372036854775807 - 1) }}", "range");
    assert_refused("{{ '%.99999f' | format(1.5) }}", "precision");
    assert_refused("{{ '{:.99999f}'.format(1.5) }}", "precision");
    for format in
        ["'%(é)s' | format({})", "'{%%%(aé' | format", "'{0[é]}'.format({})", "'{{{a.b[0][}é'.format()"]
    {
        assert_refused(&format!("{{{{ {format} }}}}"), "ASCII");
    }
    let beside_keys =
        "{{ '%%(é) %(a)s (é)' | format({'a': 1}) }}{{ ' {{a[é]}} {0[0]}[é]{0[0]:[>2}é'.format([2]) }}";
    assert_eq!(render(beside_keys).unwrap(), "%(é) 1 (é) {a[é]} 2[é][2é");
    assert_refused("{{ 1 | chain(2) | unique }}", "not iterable");
    assert_refused("{{ ([{'a': [2]}, {}, {'a': [1]}] * 12) | sort(attribute='a.0') }}", "undefined");
    let sorted = "{{ [{'a': [2]}, {'a': [1]}] | sort(attribute='a.0') | map(attribute='a') }}";
    assert_eq!(render(sorted).unwrap(), "[[1], [2]]");
    let looped = |body: &str| format!("{{% for a in [1, 2] %}}{body}{{% endfor %}}");
    assert_refused(&looped("{{ loop.cycle() }}"), "`cycle`");
    assert_refused(&looped("{% with b = 1 %}{% if a %}{% break %}{% endif %}{% endwith %}"), "within `with`");
    assert_refused(&looped("{% set b %}{% continue %}{% endset %}"), "within `set`");
    let left_early =
        looped("{% with b = 1 %}{{ a }}{% endwith %}{% set c = 1 %}{% if a %}{% break %}{% endif %}");
    assert_eq!(render(&left_early).unwrap(), "1");
}

#[test]
fn a_syntax_error_far_into_a_line_is_an_error() {
    for start in ["a".repeat(70_000), "{{ 1 + 1 }}".repeat(3000)] {
        assert_refused(&format!("{start}{{{{ ? }}}}"), "syntax error");
    }
}
