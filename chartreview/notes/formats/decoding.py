"""Decompressing and decoding a file in one pass and in bounded memory."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO

from django.conf import settings

from chartreview.lib.exceptions import UserError

BLOCK_SIZE = 2**17  # bytes, which fit in the CPU cache
MAX_BLOCK_EXTENSION = 4096
MAX_LINE_LENGTH = 2 * settings.MAX_NOTE_LENGTH
GZIP_SIGNATURE = b"\x1f\x8b"
# Notes compress about fivefold. A far higher ratio indicates a decompression bomb, which would fill the disk.
MAX_COMPRESSION_RATIO = 300
RATIO_EXEMPT_BYTES = 100 * 2**20
UTF16_BYTE_ORDER_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Programs declare these by default, whichever of UTF-8 and Windows-1252 they write, so detection is more reliable.
DETECTED_ENCODINGS = ("utf-8", "ascii", "iso8859-1")
NON_CHARSET_CODECS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")
DECLARED_CHARSET_PATTERN = re.compile(
    rb"""<(?:\?xml|meta)\s[^<>]*?(?:encoding|charset)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE
)
MAX_DECLARATION_OFFSET = 4096
UTF16_SAMPLE_BYTES = 256


def read_lines(file: IO[bytes], charset: str = "") -> Iterator[str]:
    """Return the decoded lines of `file`, each with its line feed."""
    return split_lines(read_text_blocks(file, charset))


def split_lines(blocks: Iterable[str]) -> Iterator[str]:
    """Return the lines in consecutive `blocks` of text, each with its line feed."""
    return chain.from_iterable(_split_blocks(blocks))


def decode_text(data: bytes, charset: str = "") -> str:
    if charset in ("", "utf-8") and data.isascii() and b"\0" not in data:  # the commonest case, several times faster
        return _replace_control_characters(data.decode())
    return "".join(read_text_blocks(io.BytesIO(data), charset))


def decode_markup(data: bytes, charset: str = "") -> str:
    """Decode HTML or XML. Without a `charset`, the one that it declares is used, unless it was re-saved as UTF-8."""
    match = DECLARED_CHARSET_PATTERN.search(data[:MAX_DECLARATION_OFFSET])
    if match and not charset and (b"\x1b" in data or not is_utf8(data)):  # ISO 2022 is ASCII with escapes
        charset = match[1].decode()
    return decode_text(data, charset)


def detect_utf16(head: bytes) -> str:
    """Return the codec if `head` has a UTF-16 byte order mark or if every other byte is zero, and otherwise ""."""
    if head.startswith(UTF16_BYTE_ORDER_MARKS):
        return "utf-16"
    sample = head[:UTF16_SAMPLE_BYTES]
    surplus_of_odd_zeros = sample[1::2].count(0) - sample[::2].count(0)
    if abs(surplus_of_odd_zeros) <= max(2, len(sample) // 8):
        return ""
    return "utf-16-le" if surplus_of_odd_zeros > 0 else "utf-16-be"


def is_utf8(data: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        data.decode()
        return True
    return False


def read_text_blocks(file: IO[bytes], charset: str = "") -> Iterator[str]:
    """Yield the text of `file` in blocks, with line feeds for all line ends and with NUL replaced.

    A byte order mark outranks the declared `charset`. With neither, the encoding is detected.
    """
    # Not `io.IncrementalNewlineDecoder`, which takes over twice as long on text with characters beyond Latin-1.
    follows_carriage_return = False
    for block in filter(None, _decode_blocks(file, charset)):
        yield _replace_control_characters(block.removeprefix("\n") if follows_carriage_return else block)
        follows_carriage_return = block.endswith("\r")


def read_byte_blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Yield the content of `file` from its start, decompressed if it is gzipped."""
    file_size = file.seek(0, io.SEEK_END)
    stream = gzip.GzipFile(fileobj=file, mode="rb") if is_gzipped(file) else file
    bytes_read = 0
    try:
        while block := _read_block(stream):
            bytes_read += len(block)
            validate_uncompressed_size(bytes_read, file_size)
            yield block
    except EOFError, gzip.BadGzipFile, zlib.error:
        raise UserError("The gzip file is damaged or cut short.") from None


def is_gzipped(file: IO[bytes]) -> bool:
    """Return whether `file` has the gzip signature, and leave it positioned at its start."""
    file.seek(0)
    signature = file.read(len(GZIP_SIGNATURE))
    file.seek(0)
    return signature == GZIP_SIGNATURE


def validate_uncompressed_size(uncompressed_size: int, file_size: int) -> None:
    """Reject a file that is too large or too highly compressed. Both sizes are in bytes."""
    if max(uncompressed_size, file_size) > settings.MAX_UNPACKED_BYTES:
        raise UserError(f"The file holds more than {settings.MAX_UNPACKED_BYTES // 2**20:,} MB. Import it in parts.")
    if uncompressed_size > max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * file_size):
        raise UserError(f"The file unpacks to more than {MAX_COMPRESSION_RATIO} times its size. Import it unpacked.")


def sanitize_text(text: str) -> str:
    """Make `text` storable after a parser has decoded it, since escapes can produce NUL, CR or a lone surrogate."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _replace_control_characters(text)


def _replace_control_characters(text: str) -> str:
    """Convert line ends to line feeds, and replace NUL, which PostgreSQL cannot store."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")


def _split_blocks(blocks: Iterable[str]) -> Iterator[list[str]]:
    # Not `str.splitlines`, which also splits at form feeds and other characters that can be part of a cell.
    incomplete_line = ""
    for block in blocks:
        lines = block.split("\n")
        lines[0] = incomplete_line + lines[0]
        if len(lines[0]) > MAX_LINE_LENGTH:
            raise UserError(f"A line of the file is longer than {settings.MAX_NOTE_LENGTH:,} characters.")
        incomplete_line = lines.pop()
        yield [line + "\n" for line in lines]
    if incomplete_line:
        yield [incomplete_line]


def _read_block(stream: io.Reader[bytes]) -> bytes:
    """Read a block and extend it to a character boundary, so that its encoding can be detected."""
    block = stream.read(BLOCK_SIZE)
    while not block[-2:].isascii() and len(block) < BLOCK_SIZE + MAX_BLOCK_EXTENSION:
        extension = stream.read(2)  # an even number, for UTF-16
        if not extension:
            break
        block += extension
    return block


def _decode_blocks(file: IO[bytes], charset: str) -> Iterator[str]:
    # ASCII is the same in every supported encoding, so the first block with another byte decides the encoding.
    decoder = None
    try:
        for index, block in enumerate(read_byte_blocks(file)):
            if index == 0 and (encoding := _choose_initial_encoding(block, charset)):
                decoder = codecs.getincrementaldecoder(encoding)()
            if decoder is None and not block.isascii():
                decoder = codecs.getincrementaldecoder(_detect_encoding(block))()
            yield decoder.decode(block) if decoder else block.decode()
        if decoder:
            yield decoder.decode(b"", final=True)
    except UnicodeError:
        raise UserError("The file's encoding changes part of the way through. Save it as UTF-8.") from None


def _choose_initial_encoding(first_block: bytes, charset: str) -> str:
    """Return the codec for UTF-16 or for the declared `charset`, or "" if the encoding has to be detected."""
    encoding = _find_codec(charset) if charset else ""
    if first_block.startswith(codecs.BOM_UTF8):
        return "utf_8_sig"
    if encoding.startswith("utf-32"):
        return encoding
    if first_block.startswith(UTF16_BYTE_ORDER_MARKS):
        return "utf-16"
    if encoding == "utf-16":  # without a byte order mark, it is big-endian by RFC 2781, but not on Windows
        return detect_utf16(first_block) or "utf-16-be"
    return detect_utf16(first_block) if encoding in ("", *DETECTED_ENCODINGS) else encoding


def _find_codec(charset: str) -> str:
    with suppress(LookupError, ValueError):
        "".encode(charset)  # rejects a codec that is not for text, such as zlib
        name = codecs.lookup(charset).name
        if name not in NON_CHARSET_CODECS:
            return name
    raise UserError("The file declares an unknown character set. Save it as UTF-8.")


def _detect_encoding(block: bytes) -> str:
    with suppress(UnicodeDecodeError):
        codecs.getincrementaldecoder("utf_8")().decode(block)
        return "utf_8_sig"  # other encodings almost never produce valid UTF-8, so no heuristic may override this

    from charset_normalizer import from_bytes  # slow to import, and most files are UTF-8

    if match := from_bytes(block, cp_isolation=["utf_16", "cp1252"], threshold=100).best():
        return match.encoding
    raise UserError("This is not a text file. Save it as CSV in UTF-8.")
