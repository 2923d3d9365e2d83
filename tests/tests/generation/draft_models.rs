//! A draft model changes nothing but the speed. The clock stands still here, so a guess counts as cheap.

use std::sync::mpsc;
use std::time::Duration;

use quernel::{
    Context, ContextOptions, Draft, DraftModel, Drafter, Error, GenerateOptions, Guess, Model, Recipe,
    Sampling, Speculator, TokenError,
};
use quernel_tests::allocations::Counter;
use quernel_tests::{Parts, on_threads, tokens};

use crate::support::{ARCHITECTURES, context, edited_model, generate, generate_some, greedy, model};

const SIZE: usize = 200;

fn draft_model(draft: &Model, target: &Model, size: usize) -> DraftModel {
    DraftModel::new(draft, target, &ContextOptions::default().size(size)).unwrap()
}

fn context_with(target: &Model, drafter: impl Drafter + Send + Sync + 'static) -> Context {
    let mut context = context(target, SIZE);
    context.set_speculator(Some(Speculator::with_clock(drafter, Duration::default)));
    context
}

/// Has every guess verified at first, however unsure a model with random weights is.
struct Bold(DraftModel);

impl Drafter for Bold {
    fn guess(&mut self, draft: &mut Draft<'_>) -> Option<Guess> {
        self.0.guess(draft).map(|guess| Guess::new(guess.token, 1.0))
    }

    fn unread(&mut self, tokens: &[u32]) -> usize {
        self.0.unread(tokens)
    }

    fn read(&mut self, tokens: &[u32], count: usize) {
        self.0.read(tokens, count);
    }

    fn skip(&mut self, tokens: &[u32], keep: usize) {
        self.0.skip(tokens, keep);
    }
}

fn samplings() -> [GenerateOptions; 5] {
    let sampled = Sampling::default().temperature(1.5);
    [
        Sampling::greedy(),
        Sampling::greedy().repeat_penalty(1.5),
        sampled.clone().seed(1).repeat_penalty(1.3),
        sampled.clone().seed(2).top_k(3),
        sampled.seed(3).top_k(0).top_p(1.0).min_p(0.0),
    ]
    .map(|sampling| greedy(40).sampling(sampling))
}

/// Checks a reply against the one without drafting, and returns the guesses that were verified and right.
#[track_caller]
fn compare(context_with_draft: &mut Context, prompt: &[u32], options: &GenerateOptions) -> [usize; 2] {
    let (outcome, counts) = generate_some(context_with_draft, prompt, options, usize::MAX);
    let mut plain = context(context_with_draft.model(), SIZE);
    assert_eq!(outcome, generate(&mut plain, prompt, &options.clone().draft(false)), "{options:?}");
    [counts.drafted, counts.accepted]
}

#[test]
fn a_draft_that_is_often_wrong_changes_no_reply() {
    for architecture in ARCHITECTURES {
        let target = model(architecture);
        let rounded = Parts::of(architecture, Recipe::Q4_0).load(&on_threads(1)).unwrap();
        let (mut right, mut wrong) = (0, 0);
        // The smaller caches cannot hold the text.
        for (options, size) in samplings().iter().zip([SIZE, 1, SIZE, 9, 30]) {
            let mut context = context_with(&target, Bold(draft_model(&rounded, &target, size)));
            for prompt in [tokens(1, 20), tokens(1, 90), tokens(1, 5), tokens(2, SIZE - 12)] {
                let [drafted, accepted] = compare(&mut context, &prompt, options);
                (right, wrong) = (right + accepted, wrong + drafted - accepted);
            }
        }
        assert!(right > 20 && wrong > 20, "{architecture}: {right} and {wrong}");
    }
}

#[test]
fn right_and_wrong_guesses_leave_no_trace_in_a_state_file() {
    let folder = tempfile::tempdir().unwrap();
    let state = |context: &Context| {
        let path = folder.path().join("state");
        context.save(&path, "").unwrap();
        std::fs::read(path).unwrap()
    };
    for architecture in ARCHITECTURES {
        let target = model(architecture);
        let rounded = Parts::of(architecture, Recipe::Q4_0).load(&on_threads(1)).unwrap();
        let (mut right, mut wrong) = (0, 0);
        for options in samplings() {
            let mut drafted = context_with(&target, Bold(draft_model(&rounded, &target, SIZE)));
            let mut plain = context(&target, SIZE);
            // The second reply is dropped, perhaps with guesses that were not yet handed out.
            for (prompt, pieces) in [(tokens(1, 20), usize::MAX), (tokens(1, 100), 17)] {
                let (_, counts) = generate_some(&mut drafted, &prompt, &options, pieces);
                generate_some(&mut plain, &prompt, &options.clone().draft(false), pieces);
                assert!(state(&drafted) == state(&plain), "{architecture} {options:?}");
                (right, wrong) = (right + counts.accepted, wrong + counts.drafted - counts.accepted);
            }
        }
        assert!(right > 10 && wrong > 10, "{architecture}: {right} and {wrong}");
    }
}

/// Reports each guess with the tokens before it.
struct Watched(Bold, mpsc::Sender<(Vec<u32>, u32)>);

impl Drafter for Watched {
    fn guess(&mut self, draft: &mut Draft<'_>) -> Option<Guess> {
        self.0.guess(draft).inspect(|guess| self.1.send((draft.tokens().to_vec(), guess.token)).unwrap())
    }
}

#[test]
fn a_draft_that_is_the_target_is_always_right_even_when_sampling() {
    for architecture in ARCHITECTURES {
        let suppressed: Vec<u32> = (0..256).step_by(3).collect();
        let target = edited_model(architecture, |parts| {
            parts.metadata.set("tokenizer.ggml.suppress_tokens", &suppressed[..]);
        });
        let (sender, guesses) = mpsc::channel();
        // It is the target's file that suppresses them.
        let drafter = Bold(draft_model(&model(architecture), &target, SIZE));
        let (mut context, mut checked) = (context_with(&target, Watched(drafter, sender)), 0);
        // The draft's cache is extended, rewound and replaced.
        for (options, len) in samplings().iter().zip([10, 60, 3, 100, 40]) {
            let prompt = tokens(7, len);
            let text = [prompt.clone(), generate(&mut context, &prompt, options).tokens].concat();
            // Prompt lookup may have led it astray.
            for (before, guess) in guesses.try_iter().filter(|(before, _)| text.starts_with(before)) {
                assert!(
                    text.get(before.len()).is_none_or(|&token| token == guess),
                    "{architecture} {options:?}"
                );
                checked += 1;
            }
        }
        assert!(checked > 40, "{architecture}: {checked}");
    }
}

#[test]
fn a_draft_keeps_its_cache_and_reads_only_the_end_of_a_long_text() {
    let target = edited_model("llama", |parts| _ = parts.metadata.set("llama.context_length", 1000u32));
    let (mut draft, text) = (draft_model(&target, &target, 5000), tokens(3, 3000));
    assert_eq!(draft.unread(&text[..100]), 100);
    draft.read(&text[..100], 70);
    assert_eq!([120, 50, 120].map(|len| draft.unread(&text[..len])), [50, 1, 71]);
    // The first four are in its cache already.
    assert_eq!(draft.unread(&text[..900]), 252);
    // It never holds more than it was trained for.
    let unread = (900..3000).step_by(100).map(|len| {
        let unread = draft.unread(&text[..len]);
        draft.read(&text[..len], unread);
        unread
    });
    assert_eq!(unread.take(10).collect::<Vec<_>>(), [252, 100, 100, 100, 100, 100, 100, 100, 252, 100]);
    assert_eq!((draft.unread(&text[..30]), draft.unread(&[])), (26, 0));
    // It stays with a shorter end, and skips nothing that it could read as quickly.
    draft.skip(&text[..200], 64);
    assert_eq!([200, 210].map(|len| draft.unread(&text[..len])), [64, 74]);
    draft.read(&text[..210], 30);
    draft.skip(&text[..210], 64);
    assert_eq!(draft.unread(&text[..210]), 44);
}

#[test]
fn a_draft_that_fails_says_so_once_and_the_reply_goes_on() {
    let (target, (sender, failures)) = (model("llama"), mpsc::channel());
    let damaged = edited_model("llama", |parts| {
        parts.tensors.iter_mut().find(|it| it.0 == "blk.0.ffn_up.weight").unwrap().3.fill(0xff);
    });
    let drafter = draft_model(&damaged, &target, SIZE).on_failure(move |error| sender.send(error).unwrap());
    let mut context = context_with(&target, drafter);
    samplings().iter().for_each(|options| _ = compare(&mut context, &tokens(1, 20), options));
    assert!(matches!(failures.try_iter().collect::<Vec<_>>()[..], [Error::NotFinite]));
}

/// The tiny `llama`, with more tokens of this type, whose weights are those of its first.
fn extended(names: &[String], token_type: i32) -> Model {
    edited_model("llama", |parts| {
        let array = |key| parts.metadata.get(key).unwrap().as_array().unwrap().iter();
        let spellings = array("tokenizer.ggml.tokens").map(|value| value.as_str().unwrap().to_owned());
        let spellings: Vec<_> = spellings.chain(names.iter().cloned()).collect();
        let types = array("tokenizer.ggml.token_type").map(|value| value.as_i64().unwrap() as i32);
        let types: Vec<_> = types.chain(names.iter().map(|_| token_type)).collect();
        parts
            .metadata
            .set("tokenizer.ggml.tokens", &spellings[..])
            .set("tokenizer.ggml.token_type", &types[..]);
        parts.metadata.remove("llama.vocab_size");
        for (name, _, dims, data) in &mut parts.tensors {
            if ["token_embd.weight", "output.weight"].contains(&&**name) {
                data.extend_from_within(..data.len() / dims[1] * names.len());
                dims[1] += names.len();
            }
        }
    })
}

#[test]
fn vocabularies_may_differ_by_padding_and_by_nothing_else() {
    let (plain, sizes) = (model("llama"), ContextOptions::default());
    let size = plain.vocab_size();
    let names = |start: &str| (size..size + 99).map(|token| format!("[{start}{token}]")).collect::<Vec<_>>();
    let (unused, user_defined) = (5, 4);
    for padded in [extended(&names("UNUSED"), unused), extended(&names("PAD"), user_defined)] {
        for (target, draft) in [(&plain, &padded), (&padded, &plain)] {
            let mut context = context_with(target, Bold(draft_model(draft, target, SIZE)));
            let prompt = [1, 2, target.vocab_size() as u32 - 1];
            let accepted = samplings().map(|options| compare(&mut context, &prompt, &options)[1]);
            assert!(accepted.iter().sum::<usize>() > 20, "{accepted:?}");
        }
    }

    let error = DraftModel::new(&plain, &extended(&names("NEW"), user_defined), &sizes).unwrap_err();
    let difference = format!(
        "token {size} is absent in the draft and `[NEW{size}]` in the model, and 99 of their {size} and {} tokens",
        size + 99
    );
    assert!(error.to_string().contains(&difference), "{error}");
    let error = DraftModel::new(&model("gemma4"), &plain, &sizes).unwrap_err();
    assert!(matches!(error, Error::Token(TokenError::OtherVocabulary { token: 0, .. })), "{error}");
}

#[test]
fn tokens_are_drafted_without_allocating() {
    for architecture in ARCHITECTURES {
        let target = Parts::of(architecture, Recipe::F16).load(&on_threads(2)).unwrap();
        let (allocations, mut accepted) = (Counter::of(target.pool()), 0);
        let cases = [(SIZE, 60), (20, 80), (SIZE, 80), (SIZE, 60), (SIZE, 60)];
        for (options, (size, prompt)) in samplings().iter().zip(cases) {
            let mut context = context_with(&target, Bold(draft_model(&target, &target, size)));
            let mut generation = context.generate(&tokens(5, prompt), options).unwrap();
            let started = allocations.count();
            while generation.next_text().unwrap().is_some() {}
            assert_eq!(allocations.count(), started, "{architecture} {options:?}");
            accepted += generation.counts().accepted;
        }
        assert!(accepted > 20, "{architecture}");
    }
}
