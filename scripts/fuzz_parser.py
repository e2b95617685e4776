"""Coverage-guided fuzzing of the front end. Needs `pip install atheris`.

    python scripts/fuzz_parser.py SCRATCH_FOLDER tests/cases tests/ir -max_total_time=600 -timeout=5

Any exception, a span outside the text or a hang is a fault. Keep its input as a test.
"""

import sys

import atheris

with atheris.instrument_imports(include=["lanelens"]):
    from lanelens.ir.document import Document
    from lanelens.ir.entities import Function, GlobalVariable
    from lanelens.ir.source import decode, foreign_format


def read_everything(data: bytes) -> None:
    document = Document(decode(data))
    foreign_format(document)
    for module in map(document.module, range(len(document.index.modules))):
        layout = module.index.types.layout
        for chunk in (document.chunks[index] for index in module.section.chunks):
            results = [module.parse(chunk, each) for each in chunk.definitions]
            for parsed in (module.parse_preamble(chunk), *results):
                assert all(
                    0 <= f.span.start <= f.span.end <= len(chunk.text) for f in parsed.faults
                )
                if isinstance(entity := parsed.entity, GlobalVariable):
                    layout.alloc_size(entity.value_type)
                elif isinstance(entity, Function):
                    list(entity.cycles)
                    for instruction in entity.instructions:
                        assert entity.span.start <= instruction.start < instruction.end
                        entity.cfg.precedes(entity.instructions[0], instruction)
                        layout.alloc_size(instruction.type)
                        str(instruction.type)


if __name__ == "__main__":
    atheris.Setup(sys.argv, read_everything)
    atheris.Fuzz()
