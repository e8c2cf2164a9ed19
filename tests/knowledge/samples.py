"""Builds the files that the knowledge tests upload."""

import io
import random
import zipfile

import docx
import openpyxl
import pptx
from PIL import Image
from reportlab.lib.styles import ParagraphStyle, getSampleStyleSheet
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

CHINESE = "# 订单导出\n\n导出超过五万行时必须使用流式写出，不要把整个结果集读进内存。"
TRADITIONAL = "# 訂單匯出\n\n匯出超過五萬行時必須使用串流寫出，不要把整個結果集讀進記憶體。"


def prose(seed, words=300):
    """A text that shares no phrase with that of another seed."""
    pick = random.Random(seed).choices
    return " ".join("".join(pick("bcdfglmnprst", k=2)) + "".join(pick("aeiou", k=2)) for _ in range(words))


def saved(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def word_file():
    document = docx.Document()
    document.add_heading("Refund policy", 1)
    document.add_paragraph("退款 takes three days.")
    table = document.add_table(3, 2)
    for cell, text in zip(table._cells, ["Region", "Days", "Asia", "3", "", "5"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    return saved(document)


def workbook():
    book = openpyxl.Workbook()
    for row in [["Refund times"], [], ["Region", "Days"], ["Asia", 3], [None, 5]]:
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("A4:A5")
    return saved(book)


def slides():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = "Release steps"
    slide.placeholders[1].text = "Freeze the branch first"
    return saved(deck)


def pdf(chinese=False, **options):
    styles = getSampleStyleSheet()
    story = [
        Paragraph("Exports", styles["h1"]),
        Paragraph("Stream the rows instead of loading them. " * 8),
        Table([["Name", "Limit"], ["rows", "5000"], ["size", "20"]], style=[("GRID", (0, 0), (-1, -1), 1, "black")]),
    ]
    if chinese:
        pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))
        story = [Paragraph("订单导出必须使用流式写出。", ParagraphStyle("han", fontName="STSong-Light"))]
    buffer = io.BytesIO()
    SimpleDocTemplate(buffer, **options).build(story)
    return buffer.getvalue()


def textless_pdf(pages=1):
    canvas = Canvas(io.BytesIO())
    for _ in range(pages):
        canvas.rect(10, 10, 200, 200, fill=1)
        canvas.showPage()
    return canvas.getpdfdata()


def scanned_pdf(*pages):
    """A page for each text, and a picture with a scanner's stamp for each None."""
    canvas = Canvas(io.BytesIO())
    for text in pages:
        if text is None:
            canvas.drawImage(ImageReader(Image.new("L", (20, 20))), 0, 30, 595, 800)
        canvas.drawString(50, 10, "Scanned with PocketScan" if text is None else text)
        canvas.showPage()
    return canvas.getpdfdata()


def zipped(files, names_in=None):
    """`names_in` writes the names in that encoding without the UTF-8 flag, as Windows and macOS do."""

    class Entry(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(names_in), self.flag_bits

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr((Entry if names_in else zipfile.ZipInfo)(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
