//! Compiles a template, and weaves hooks into its instructions, since minijinja has none on its operators.
//!
//! Each straight run of instructions pays for its steps as it begins. An instruction whose work depends on its
//! operands gets hooks that pay for that, and that hide the marks of the template's text where it reads text.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::machinery::{
    CompiledTemplate, Instruction, Instructions, TemplateConfig, Vm, WhitespaceConfig, make_string_output,
};
use minijinja::{AutoEscape, Error, Value};

use super::budget::{Budget, SEARCHED};
use super::dialect::{self, MAX_FRAMES};
use super::hooks::{Hook, slot_after_hooks};
use super::marks::{self, Rendered};
use super::{failure, source};

const NAME: &str = "template";
/// A variable is looked for in every open scope, and this many take a step.
const FRAMES_IN_A_STEP: usize = 4;
/// Defining a macro can copy the list of all that were defined before.
const MACRO_STEPS: usize = 500;

pub(super) struct Program<'a> {
    main: Instructions<'a>,
    blocks: BTreeMap<&'a str, Instructions<'a>>,
}

impl<'a> Program<'a> {
    /// Compiles what [`source::rewrite`] gave.
    pub(super) fn new(source: &'a str) -> Result<Self, Error> {
        let config = TemplateConfig {
            syntax_config: Default::default(),
            ws_config: WhitespaceConfig {
                keep_trailing_newline: false,
                lstrip_blocks: true,
                trim_blocks: true,
            },
            default_auto_escape: Arc::new(|_| AutoEscape::None),
        };
        let compiled = CompiledTemplate::new(NAME, source, &config)?;
        let blocks = compiled.blocks.iter().map(|(&name, block)| Ok((name, weave(block, MAX_FRAMES)?)));
        Ok(Self { main: weave(&compiled.instructions, 0)?, blocks: blocks.collect::<Result<_, Error>>()? })
    }

    pub(super) fn run(&self, variables: Value, budget: &Arc<Budget>) -> Result<Rendered, Error> {
        let (environment, mut output) = (dialect::environment(budget), String::new());
        let vm = Vm::new(&environment);
        vm.eval(&self.main, variables, &self.blocks, &mut make_string_output(&mut output), AutoEscape::None)?;
        let rendered = Rendered::new(&output);
        budget.check_output(&rendered.text).map(|()| rendered)
    }
}

/// `code` with its hooks. Up to `frames` scopes may be open around it.
fn weave<'a>(code: &Instructions<'a>, frames: usize) -> Result<Instructions<'a>, Error> {
    let mut old: Vec<_> = (0..).map_while(|index| code.get(index).cloned()).collect();
    let mut starts_run = vec![false; old.len() + 1];
    starts_run[0] = true;
    for (index, instruction) in old.iter_mut().enumerate() {
        if let Some(&mut target) = target(instruction) {
            (starts_run[target as usize], starts_run[index + 1]) = (true, true);
        }
    }
    let (mut woven, mut places) = (Instructions::new(NAME, code.source()), Vec::new());
    let (mut len, mut toll, mut scopes) = (0, 0, vec![frames]);
    for index in 0..old.len() {
        let line = code.get_line(index as u32).unwrap_or(0) as u16;
        places.push(len);
        let mut add = |instruction| len = woven.add_with_line(instruction, line) + 1;
        if starts_run[index] {
            toll = places[index];
            add(Instruction::LoadConst(0.into()));
            add(Hook::Toll.on(1));
            add(Instruction::DiscardTop);
        }
        let hooked = hooked(&old, index, &starts_run)?;
        let steps = hooked.len() + extra_steps(&old[index], &mut scopes);
        hooked.into_iter().for_each(add);
        if let Some(Instruction::LoadConst(total)) = woven.get_mut(toll) {
            *total = (total.as_usize().unwrap_or(0) + steps).into();
        }
    }
    places.push(len);
    for index in 0..len {
        if let Some(target) = woven.get_mut(index).and_then(target) {
            *target = places[*target as usize];
        }
    }
    Ok(woven)
}

fn target<'a>(instruction: &'a mut Instruction) -> Option<&'a mut u32> {
    use Instruction::{BuildMacro, Iterate, Jump, JumpIfFalse, JumpIfFalseOrPop, JumpIfTrueOrPop};
    match instruction {
        Iterate(target)
        | Jump(target)
        | JumpIfFalse(target)
        | JumpIfFalseOrPop(target)
        | JumpIfTrueOrPop(target)
        | BuildMacro(_, target, _) => Some(target),
        _ => None,
    }
}

/// What `instruction` costs beyond a step, whatever its operands. `scopes` has the depth within each open one.
fn extra_steps(instruction: &Instruction, scopes: &mut Vec<usize>) -> usize {
    const RECURSIVE: u8 = 2;
    let frames = scopes.last().copied().unwrap_or(0);
    match instruction {
        Instruction::PushLoop(flags) if flags & RECURSIVE != 0 => scopes.push(MAX_FRAMES),
        Instruction::PushLoop(_) | Instruction::PushWith => scopes.push(frames + 1),
        Instruction::PopLoopFrame | Instruction::PopFrame => _ = scopes.pop(),
        Instruction::Lookup(_) | Instruction::Enclose(_) => return frames / FRAMES_IN_A_STEP,
        Instruction::CallFunction(..) | Instruction::CallObject(_) | Instruction::CallMethod(..) => {
            return 8 + frames / FRAMES_IN_A_STEP;
        }
        Instruction::BuildMacro(..) => return MACRO_STEPS,
        Instruction::LoadConst(value) => return value.as_str().map_or(0, str::len) / SEARCHED,
        _ => {}
    }
    0
}

/// For an instruction that only reads its last operand, the hooks for its two operands.
fn reading(instruction: &Instruction) -> Option<[Hook; 2]> {
    use Instruction::{CompareAndPreserve, Eq, GetItem, Gt, Gte, In, Lt, Lte, Ne};
    match instruction {
        Eq | Ne | Lt | Lte | Gt | Gte => Some([Hook::Plain, Hook::Plain]),
        In => Some([Hook::Plain, Hook::Searched]),
        CompareAndPreserve(_) => Some([Hook::Plain, Hook::Chained]),
        GetItem => Some([Hook::Indexed, Hook::Plain]),
        _ => None,
    }
}

/// What stands for the instruction at `index`.
fn hooked<'a>(
    code: &[Instruction<'a>],
    index: usize,
    starts_run: &[bool],
) -> Result<Vec<Instruction<'a>>, Error> {
    use Instruction as I;
    let before = |distance| index.checked_sub(distance).map(|index| &code[index]);
    // Such a literal, as in `role == 'user'`, needs no marks.
    let reads_literal = |index: usize| {
        code.get(index).and_then(reading).is_some()
            && matches!(code[..index], [.., I::LoadConst(_), I::GetAttr(source::LITERAL)])
            && !starts_run[index]
    };
    let same = code[index].clone();
    if let Some([first, last]) = reading(&same) {
        let last = (!reads_literal(index)).then(|| last.on(1));
        return Ok(last.into_iter().chain([I::Swap, first.on(1), I::Swap, same]).collect());
    }
    Ok(match same {
        I::EmitRaw(text) => {
            vec![I::LoadConst(Value::from_safe_string(marks::mark(&marks::escape(text)))), I::Emit]
        }
        I::LoadConst(value) if matches!(code.get(index + 1), Some(I::GetAttr(source::LITERAL))) => {
            let text = marks::escape(value.as_str().unwrap_or_default());
            vec![I::LoadConst(if reads_literal(index + 2) { text.into() } else { marks::mark(&text).into() })]
        }
        I::GetAttr(source::LITERAL) | I::Lookup(source::FACTOR) => vec![],
        I::Mul if matches!(before(1), Some(I::Lookup(source::FACTOR))) => vec![],
        I::Mul => vec![Hook::Factors.on(2), I::UnpackList(2), same, Hook::Made.on(1)],
        I::Add | I::BuildList(Some(_)) => vec![same, Hook::Made.on(1)],
        I::StringConcat => vec![Hook::Concatenate.on(2)],
        I::BuildMap(pairs) => vec![Hook::Mapping.on(2 * pairs)],
        I::ApplyFilter(name, count, slot) => vec![I::ApplyFilter(name, count, slot_after_hooks(slot))],
        I::Slice => vec![Hook::Slice.on(4)],
        I::SetAttr(name) => vec![I::LoadConst(name.into()), Hook::Assign.on(3), I::DiscardTop],
        I::UnpackLists(count) | I::MergeKwargs(count) => {
            vec![Hook::Spread.on(count), I::UnpackList(count), same]
        }
        // A function of one argument may be a recursive loop.
        I::PushLoop(_) | I::FastRecurse | I::CallFunction(_, Some(1)) => vec![Hook::Counted.on(1), same],
        I::PushAutoEscape => vec![Hook::Plain.on(1), same],
        // minijinja would panic without items, and compare any number of them.
        I::CallMethod(name @ "cycle", None | Some(1)) | I::CallMethod(name @ "changed", None) => {
            return Err(failure(format!("`{name}` needs its items written out")));
        }
        I::CallMethod("changed", Some(count @ 2..)) => {
            let items = usize::from(count) - 1;
            vec![I::BuildList(Some(items)), Hook::Plain.on(1), I::CallMethod("changed", Some(2))]
        }
        _ => vec![same],
    })
}
