//! Constraints, hooks and log-probabilities, which drafting must not change.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use quernel::{
    Constraint, Context, ContextOptions, DraftModel, GenerateOptions, Logprobs, Sampling, Speculator,
    StopReason,
};
use quernel_tests::bits;

use crate::support::{context, generate, generate_some, greedy, looping_prompt, model};

const SCHEMA: &str = r#"{"type": "array", "minItems": 2, "maxItems": 3, "items": {"type": "object",
    "properties": {"the_number": {"enum": [1, 22]}}, "required": ["the_number"], "additionalProperties": false}}"#;

fn logprobs(context: &mut Context, prompt: &[u32], options: &GenerateOptions) -> Vec<Logprobs> {
    let mut generation = context.generate(prompt, options).unwrap();
    generation.remaining_text().unwrap();
    assert!(generation.logprobs().iter().map(|it| &it.token).eq(generation.tokens()));
    generation.logprobs().to_vec()
}

#[test]
fn a_constrained_reply_is_the_same_whatever_guesses() {
    for name in ["llama", "gemma4"] {
        let model = model(name);
        let constraint = Constraint::json_schema(model.tokenizer().unwrap(), SCHEMA).unwrap();
        for sampling in [Sampling::greedy(), Sampling::default().seed(3).frequency_penalty(0.3)] {
            let options = greedy(150).sampling(sampling).constraint(constraint.clone()).logprobs(2);
            let (mut context, prompt, plain) =
                (context(&model, 200), [1, 2, 3], options.clone().draft(false));
            let expected = (generate(&mut context, &prompt, &plain), logprobs(&mut context, &prompt, &plain));
            let drafter = DraftModel::new(&model, &model, &ContextOptions::default().size(200)).unwrap();
            for speculator in [None, Some(Speculator::with_clock(drafter, Duration::default))] {
                context.set_speculator(speculator);
                let (outcome, counts) = generate_some(&mut context, &prompt, &options, usize::MAX);
                assert!(counts.accepted > 0, "{name}: {counts:?}");
                assert_eq!((outcome, logprobs(&mut context, &prompt, &options)), expected, "{name}");
            }
        }
    }
}

#[test]
fn forced_text_is_guessed_and_a_complete_one_takes_no_step_to_end() {
    let (model, text) = (model("llama"), "0123456789");
    let options = greedy(10).constraint(Constraint::choice(model.tokenizer().unwrap(), &[text]).unwrap());
    let mut context = context(&model, 64);
    let (outcome, counts) = generate_some(&mut context, &[1, 2, 3], &options, usize::MAX);
    assert_eq!(outcome.pieces.concat(), text);
    assert!(matches!(outcome.stop_reason, Some(StopReason::EndToken(_))));
    assert!(counts.accepted >= 6 && counts.accepted == counts.drafted, "{counts:?}");
    assert_eq!(context.evaluated(), 3 + 9);

    let stopped = generate(&mut context, &[1, 2, 3], &options.stop(["45"]));
    assert_eq!((&*stopped.pieces.concat(), stopped.stop_reason), ("0123", Some(StopReason::StopString(0))));
}

#[test]
fn a_hook_sees_the_same_rows_with_drafting_even_at_a_stop_string() {
    let model = model("llama");
    let choice = Constraint::choice(model.tokenizer().unwrap(), &["0123456789"]).unwrap();
    for (prompt, options) in
        [(looping_prompt(&model), greedy(48)), (vec![1, 2], greedy(48).constraint(choice).stop(["34"]))]
    {
        let [plain, drafted] = [false, true].map(|draft| {
            let rows = Arc::new(Mutex::new(Vec::new()));
            let seen = rows.clone();
            let hook = move |prompt: &[u32], generated: &[u32], logits: &mut [f32]| {
                seen.lock().unwrap().push((prompt.to_vec(), generated.to_vec(), bits(logits)));
            };
            let options = options.clone().draft(draft).logits_hook(hook);
            let (_, counts) = generate_some(&mut context(&model, 128), &prompt, &options, usize::MAX);
            assert_eq!((counts.accepted > 0, counts.generated), (draft, rows.lock().unwrap().len()));
            std::mem::take(&mut *rows.lock().unwrap())
        });
        assert!(plain == drafted);
    }
}

#[test]
fn a_hook_masks_tokens_but_cannot_mask_all() {
    let mut context = context(&model("llama"), 64);
    let leaving = |value: f32| {
        greedy(3).logits_hook(move |_: &[u32], generated: &[u32], logits: &mut [f32]| {
            logits.fill(f32::NEG_INFINITY);
            logits[70 + generated.len()] = value;
        })
    };
    assert_eq!(generate(&mut context, &[1], &leaving(0.0)).tokens, [70, 71, 72]);
    for (value, phrase) in [(f32::NEG_INFINITY, "every token is masked"), (f32::NAN, "the hook made")] {
        let error = context.generate(&[1], &leaving(value)).unwrap_err();
        assert!(error.to_string().contains(phrase), "{error}");
    }
}

#[test]
fn penalties_spare_the_prompt() {
    let mut context = context(&model("llama"), 64);
    let sampling = Sampling::greedy().logit_bias(vec![(70, 500.0), (71, 400.0)]).presence_penalty(200.0);
    assert_eq!(generate(&mut context, &[70, 70], &greedy(3).sampling(sampling)).tokens, [70, 71, 70]);
}

#[test]
fn given_text_scores_as_it_did_when_it_was_generated() {
    for name in ["llama", "lfm2", "gemma4"] {
        let model = model(name);
        let mut context = context(&model, 128);
        let options = greedy(80).sampling(Sampling::default().seed(1).presence_penalty(1.0)).logprobs(3);
        let generated = logprobs(&mut context, &[1, 2, 3], &options);
        let tokens: Vec<u32> = generated.iter().map(|it| it.token).collect();
        assert_eq!(context.score_tokens(&[1, 2, 3], &tokens, 3).unwrap(), generated, "{name}");
        assert!(context.score_tokens(&[1], &[99_999], 0).is_err());

        let (whole, end) = (context.score("", "1234", 1).unwrap(), context.score("12", "34", 1).unwrap());
        assert!(end.len() == 2 && whole.ends_with(&end), "{name}");
        assert_eq!(context.score("12", "", 1).unwrap(), []);
    }
}
