"""Compiles a module at -O0 with the bundled LLVM. Worker only."""

from lanelens.llvm.engines import Bundled, ParseError


def assembly(module: str, triple: str, original: str) -> tuple[str, str]:
    """LLVM's version and its code, or no version and why it rejects the module or its original."""
    from llvmlite import binding  # noqa: PLC0415 - never in the main process.

    engine = Bundled()
    for text in (original, module):
        if rejection := engine.judge(text, keep_debug_info=True, incomplete=False):
            return "", rejection.message if isinstance(rejection, ParseError) else rejection.text
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.initialize_native_asmparser()
    binding.set_option("lanelens", "-x86-asm-syntax=att")
    target = binding.Target.from_triple(triple)
    with (
        target.create_target_machine(opt=0, reloc="pic", codemodel="small") as machine,
        binding.create_context() as context,
        binding.parse_assembly(module, context) as parsed,
    ):
        try:
            return engine.version, machine.emit_assembly(parsed)
        except (RuntimeError, UnicodeDecodeError) as error:
            return "", str(error)
