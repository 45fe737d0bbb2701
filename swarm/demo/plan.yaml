units:
  - name: words
    task: Split a text into lower-case words.
  - name: sentences
    task: Split a text into sentences.
  - name: frequency
    task: Find the commonest word, and list the feature in README.md.
    depends_on: [words]
  - name: reading-time
    task: Estimate the reading time, and list the feature in README.md.
    depends_on: [words]
  - name: sentence-length
    task: Give the mean number of words in a sentence, and 0 for an empty text.
    depends_on: [words, sentences]
  - name: report
    task: Put all the figures in one report.
    depends_on: [frequency, reading-time, sentence-length]
