//! No chat template gets past the meter of its work, and the meter changes no result.

use std::sync::LazyLock;

use quernel::{ChatOptions, ChatTemplate, Message, Metadata, ModelFile, TokenError, Tokenizer};
use quernel_tests::Parts;

use crate::load;

static TOKENIZER: LazyLock<Tokenizer> = LazyLock::new(|| load("qwen2"));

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

#[track_caller]
fn assert_too_costly(source: &str) {
    let message = render(source).expect_err(source);
    assert!(
        message.contains("runs for too long") || message.contains("too large"),
        "{source:.999}: {message}"
    );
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
        assert_too_costly(&format!("{doublings}{{{{ a | trim }}}}{}", "{% endwith %}".repeat(40)));
    }
    let slices = "{% set a = 'a' * 999999 %}{% for _ in range(9999) %}{% if a[1:] %}{% endif %}{% endfor %}";
    assert_too_costly(slices);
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
    assert_refused("{% set elif = 'a' %}{% if elif * 99999999 %}{% endif %}", "too large");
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

/// Each of these is a few instructions, and a loop over it could take minutes if only those were counted.
#[test]
fn a_step_is_paid_for_by_the_size_of_its_operands() {
    let values = "{% set text = 'a' * 200000 %}{% set same = 'a' * 200000 %}{% set list = range(2000) %}\
        {% set held = {'k': list} %}{% set texts = [text] + ['b'] * 50 %}{% set groups = ([{}] * 500) | groupby('k') %}";
    let expressions = "text | trim('b' * 200000 + 'a'); text.strip('b' * 200000 + 'a'); text.lstrip(same); list | trim(text);
        text == same; text < same; 'a' < text <= same; 'ab' in text; 'ab' not in text; 'ab' in text != 1; -1 in list;
        list == list; held == held; text in held; held[text]; held.get(text); {text: 1}; text[-1]; text[199999];
        text[:1]; list[1:]; text ~ 1; list ~ 1; list + [1]; [list]; text is eq(same); text is lower; 'ab' is in(text);
        list is startingwith('a'); text is sameas(same); text is filter; text | length; text | upper;
        text | reverse; text | list; text | attr(-1); list | sum; list | max; list | sort; texts | sort; texts | unique;
        list | select('in', list); list | map(attribute=text, default=1); list | join; list | tojson; list | pprint;
        list | string; list.count(1); held | dictsort(by='value'); held | chain(held); list | zip(list);
        groups[0].list[499]; text.find('ab'); text.count('a'); text.split('b'); text.replace('b', '');
        text.startswith(same); text.isalpha(); text.format(); dict(held); loop.changed(list); '%.9999f' | format(0.1);
        strftime_now('%c' * 999); range(99999)";
    let calls = expressions.split(';');
    let bodies = calls.map(|call| format!("{{% if {call} %}}{{% endif %}}")).chain([
        "{% for _ in text %}{% break %}{% endfor %}".into(),
        "{% set v.x = list %}".into(),
        "{% macro m() %}{% endmacro %}".into(),
        "{% with %}{% endwith %}".repeat(999),
    ]);
    // This is charged for all of `text`, and so uses up most of the steps in no time.
    let spent = "{% for _ in range(35) %}{% if text[0] %}{% endif %}{% endfor %}{% set v = namespace() %}";
    let source = |body: &str| format!("{values}{spent}{{% for _ in range(500) %}}{body}{{% endfor %}}");
    assert_eq!(render(&source("{% if text and list and held %}{% endif %}")).unwrap(), "");
    for body in bodies {
        assert_too_costly(&source(&body));
    }
}

#[test]
fn what_would_be_slow_or_deep_at_any_price_is_refused() {
    assert_refused("{{ 'a' | map(*['map'] * 5000) }}", "too many arguments");
    assert_refused("{% for _ in [1] %}{{ loop.changed(*range(9)) }}{% endfor %}", "`changed`");
    assert_refused("{% set v = namespace() %}{% for _ in [1] %}{% set v.x = loop %}{% endfor %}", "nested");
    let keys: String = (0..40).map(|key| format!("2 ** 100 + {key}: 1, ")).collect();
    assert_refused(&format!("{{{{ {{{keys}}} }}}}"), "too large");
    assert_refused("{{ dict(**{1.5: 1}) }}", "keywords");
    assert_refused(&format!("{{{{ {} }}}}", "a".repeat(999)), "too long");
    assert_refused("{{ 2 * (a or quernel_factor) }}", "reserved");
    assert_refused(&format!("{{{{ a{} }}}}", " * a".repeat(299)), "undefined");
    // minijinja would work this out as it compiles.
    assert_refused("{{ 1 in [0] * 99999 * 99999 }}", "too large");
}
