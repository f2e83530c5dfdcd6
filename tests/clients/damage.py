"""What a slip of the hand, a merge or a full disk does to a settings file."""

from hypothesis import strategies as st

STRAYS = [
    *(bytes([each]) for each in b"{}[]\"'\\/*#=:,.0e \t\r\n\0\xff"),
    b"//",
    b"/*",
    b'"""',
    b"\xef\xbb\xbf",
    b"\r\n",
]


@st.composite
def damaged(draw, content):
    """The content with up to three runs of it cut out, doubled or replaced by a stray character."""
    random = draw(st.randoms(use_true_random=True))
    for _ in range(random.randint(1, 3)):
        start = random.randint(0, len(content))
        end = start + random.choice([0, 0, 1, 1, 5, 30, len(content)])
        content = content[:start] + random.choice([b"", content[start:end] * 2, random.choice(STRAYS)]) + content[end:]
    return content
