//! Writes the first inputs of every target to `corpus/`, from our own writers and the tests' fixtures.

use std::fs;
use std::path::Path;

use arbitrary::{Arbitrary, Unstructured};
use quernel::TensorType;
use quernel_core::Format;
use quernel_engine::internal::FAMILIES;
use quernel_fuzz::{
    CqKind, Files, Shape, Syntax, VOCABULARIES, examples, files_in, fixture, join_line, model_folders, noise,
    plausible_weights, split_safetensors,
};
use quernel_text::pre_tokenizers;
use serde_json::json;

const TEXT: &str = "Hello, wörld! I'LL pay 12345.\r\n\n\tfn main() {}   世界 👩‍🔬 e\u{301}<think><|im_end|>";

/// What sets the pre-tokenizers and WordPiece apart.
const WORDS: &str = "we've a'ſa CamelCaseǅʰ 1234²Ⅷ `$_/。！한\u{93e}\u{85}\u{a0}İΣ\u{200b}/\n/ ";

/// Values at their limits, and the ways in which a template can loop or make a value grow.
const TEMPLATES: [&str; 9] = [
    "{{ ''[::-1] ~ [][0:-1] ~ 'é'.count('') ~ ''.find('a') ~ range(0, -1, -9223372036854775807) ~ (1e999 is divisibleby 1) }}",
    "{{ 1 + 2 * 3 - -4 ** 2 // 5 ~ 'a' * 3 ~ ([1, 2] * 2 + [3])[1:4:2] if 1 is odd and not none else 0 }}",
    "{% set ns = namespace(s='ab') %}{% for i in range(9) %}{% set ns.s = ns.s + ns.s %}{% endfor %}{{ ns.s }}",
    "{% macro m(a, n=2) %}{{ a }}{{ m([a, a], n - 1) if n }}{{ caller() if caller }}{% endmacro %}{% call m(1) %}x{% endcall %}",
    "{% for a, b in {'k': [1, [2]]}|items if a recursive %}{{ loop.cycle(1, 2) }}{{ loop.index }}{% break %}{% else %}{% endfor %}",
    "{% set s | upper %}a{% endset %}{% filter indent(4) %}{{ s }}\n{% endfilter %}{% with a = s ~ s %}{{ a }}{% endwith %}",
    "{{ '%5d|%.2f'|format(1, 2.5) }}{{ '{:>9}{}'.format('a', 1) }}{{ 'a b'.split()|batch(3, 0)|slice(2)|list|pprint }}",
    "{{ messages|map(attribute='role')|sort|unique|zip([1e3])|chain('ab')|join(', ')|replace('s', 'ss')|tojson(indent=2) }}",
    "{# c #}{%- raw %}{{ 1 + 1 }}{% endraw +%}{% block b %}{{ strftime_now('%d %B %Y') }}{{ 2.55|round(1)|int|abs }}{% endblock %}",
];

/// How many changed copies of a target's seeds `run check` tries.
const VARIANTS: usize = 150;

fn write(target: &str, seeds: impl IntoIterator<Item = Vec<u8>>) {
    let (corpus, seeds) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus"), Vec::from_iter(seeds));
    let variants: Vec<_> =
        seeds.iter().cycle().zip(0..VARIANTS as u64).map(|(it, seed)| variant(it, seed)).collect();
    let check = corpus.join("check").join(target);
    _ = fs::remove_dir_all(&check);
    for (folder, inputs) in [(check, [&seeds[..], &variants].concat()), (corpus.join(target), seeds)] {
        fs::create_dir_all(&folder).unwrap();
        for (index, input) in inputs.iter().enumerate() {
            fs::write(folder.join(format!("seed-{index}")), input).unwrap();
        }
    }
}

/// `input` with up to three bytes replaced: by any, or by others of its own, which keeps text readable.
fn variant(input: &[u8], seed: u64) -> Vec<u8> {
    let (mut input, mut bytes) = (input.to_vec(), noise(seed));
    let mut below =
        |limit: usize| bytes.by_ref().take(3).fold(0, |sum, byte| sum << 8 | usize::from(byte)) % limit;
    for _ in 0..=below(3) {
        let [to, from] = [(); 2].map(|()| below(input.len()));
        input[to] = if seed.is_multiple_of(2) { input[from] } else { below(256) as u8 };
    }
    input
}

fn random(seed: u8, len: usize) -> Vec<u8> {
    noise(seed.into()).take(len).collect()
}

fn replies((index, syntax): (u8, Syntax)) -> impl Iterator<Item = Vec<u8>> {
    let arguments = json!({"s0": "Zürich }\n'\\", "a1": [1.5, {"b": null}, true], "n": -2});
    let [first, second] =
        [("f", arguments), ("now", json!({}))].map(|(name, it)| syntax.call(name, it.as_object().unwrap()));
    let texts = [
        format!("<think>\nHm.\n</think>\n\nWell: {first}\n{second} Done."),
        format!("[THINK]é[/THINK] {}; {second}", first.trim_start_matches("<|python_tag|>")),
        format!(
            "<|channel>thought\n<channel|>{}{second}",
            first.replace('"', "'").replace("\\n", "\\u00e9\\x41")
        ),
    ];
    (0..).zip(texts).flat_map(move |(kind, text)| {
        // The markers' type, four flags and the tokens' lengths, and then either a text or calls.
        let choices = [&[index, index + kind, 0, 0, 0, 0], &random(index + kind, 4)[..]].concat();
        [
            [&choices, &[0][..], text.as_bytes()].concat(),
            [&choices, &[1, 1][..], &random(3 * index + kind, 60)].concat(),
        ]
    })
}

fn main() {
    let blocks = |(index, &ty): (u8, _)| [vec![index, index], plausible_weights(ty, 256)].concat();
    write("blocks", (0..).zip(TensorType::ALL).map(blocks));

    let product = |(index, format): (u8, &Format)| {
        // The shape, a scale of 1 and no spikes, and then the weights.
        let choices =
            [&[index], &random(index, 4)[..], &[0; 3], &random(index, 3), &1f32.to_le_bytes(), &[0]];
        [choices.concat(), plausible_weights(format.ty(), 768)].concat()
    };
    write("kernels", (0..).zip(Format::ALL).map(product));

    let shapes = || (0..3 * FAMILIES.len() as u8).map(|seed| [vec![seed], random(seed, 100)].concat());
    write("model", shapes());

    let containers = ["files", "text"].into_iter().flat_map(|folder| files_in(&fixture(folder)));
    let models =
        shapes().map(|seed| Shape::arbitrary(&mut Unstructured::new(&seed)).unwrap().build().bytes());
    let containers = containers.filter(|(name, _)| name.ends_with(".gguf")).map(|(_, bytes)| bytes);
    write("gguf", containers.chain(models.flatten().filter(|model| model.len() < 16_000)));

    let weights = |seed| {
        let file = CqKind::arbitrary(&mut Unstructured::new(&random(seed, 4)))
            .unwrap()
            .file(4, 32 << (seed % 3))
            .unwrap();
        // Three choices, and then either a shape or a file.
        [
            [&random(seed, 3), &[1][..], &random(seed, 6)].concat(),
            [&random(seed, 3), &[0][..], &file].concat(),
        ]
    };
    write("weights", (0..40).flat_map(weights).filter(|seed| seed.len() < 4096));

    let utf16: Vec<u8> = TEXT.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = |index| {
        let changed = [&[1], &random(index, 60)[..], TEXT.as_bytes()].concat();
        [[&[0], TEXT.as_bytes()].concat(), [&[0], &utf16[..]].concat(), changed]
            .map(|rest| [vec![index], rest].concat())
    };
    write("tokenizer", (0..VOCABULARIES.len() as u8).flat_map(texts));

    let real = files_in(&fixture("text/templates")).into_iter().map(|(_, source)| source);
    write("template", real.chain(TEMPLATES.map(Vec::from)));

    let replacements = |(folder, files): (u8, Files)| {
        (0..).zip(files).map(move |(file, (name, bytes))| {
            let content = if name.ends_with(".safetensors") { split_safetensors(&bytes).0 } else { &bytes };
            [&[folder, file], content].concat()
        })
    };
    write("folder", (0..).zip(model_folders()).flat_map(replacements));

    let cut = |method| {
        [&[method, method, method / 2], &random(method, 8)[..], TEXT.as_bytes(), WORDS.as_bytes()].concat()
    };
    write("words", (0..pre_tokenizers().len() as u8 + 4).map(cut));

    // After the choices, whether the checksum stays, and whether an edit follows.
    let state = |seed| [&[seed], &random(seed, 11)[..], &[0, seed % 2], &random(!seed, 12)].concat();
    write("state", (0..6 * FAMILIES.len() as u8).map(state));

    // A list goes on while it meets odd bytes.
    let actions = |shape: Vec<u8>| {
        let odd = random(!shape[0], 300).into_iter().map(|byte| byte | 1);
        shape.into_iter().take(24).chain(odd).collect()
    };
    write("sequences", shapes().map(actions));

    write("reply", (0..).zip(Syntax::ALL).flat_map(replies));

    write("requests", examples::requests().into_iter().map(join_line));
    write("listing", examples::listings().into_iter().map(join_line));
}
