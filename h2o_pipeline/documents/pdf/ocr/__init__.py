"""Text in pictures. `recognition` reads it with RapidOCR; what is `misread` there goes to Tesseract, in `scripts`."""
