"""Starting points for a new phenotype.

They paraphrase the ten phenotypes of Gehrmann et al. (2018), https://doi.org/10.1371/journal.pone.0192360. The keywords
are not from that paper.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class PhenotypeTemplate:
    name: str
    definition: str
    keyword_text: str

    @property
    def keywords(self) -> list[str]:
        return self.keyword_text.split(", ")


PHENOTYPE_TEMPLATES = {
    "advanced-cancer": PhenotypeTemplate(
        "Advanced cancer",
        "The patient has a cancer that has spread to distant organs, or one with a very poor outlook, such as cancer "
        "of the pancreas, esophagus, stomach, bile ducts or brain. Palliative care would be a reasonable option.\n"
        "A localized cancer with a good outlook, or one that was cured, does not count.",
        "metastatic, metastases, metastasis, mets, stage IV, carcinomatosis, unresectable, palliative chemotherapy, "
        "pancreatic cancer, esophageal cancer, gastric cancer, cholangiocarcinoma, glioblastoma",
    ),
    "advanced-heart-disease": PhenotypeTemplate(
        "Advanced heart disease",
        "The patient has a left ventricular ejection fraction of 30% or less, severe cardiomyopathy or severe aortic "
        "stenosis (a valve area under 1 cm²), or is being considered for a heart transplant.\n"
        "A history of heart failure, myocardial infarction, a stent or bypass surgery is not enough by itself.",
        "LVEF <= 30, aortic valve area < 1, severe cardiomyopathy, severe aortic stenosis, critical aortic stenosis, "
        "end-stage heart failure, heart transplant, LVAD",
    ),
    "advanced-lung-disease": PhenotypeTemplate(
        "Advanced lung disease",
        "The patient has severe COPD (GOLD stage 3 or 4, or an FEV1 under 50% of predicted), severe interstitial lung "
        "disease or idiopathic pulmonary fibrosis.\n"
        "Mild COPD, asthma or an acute pneumonia does not count.",
        "FEV1 < 50%, severe COPD, end-stage COPD, severe emphysema, pulmonary fibrosis, IPF, "
        "interstitial lung disease, home oxygen, lung transplant",
    ),
    "chronic-neurological-dystrophies": PhenotypeTemplate(
        "Chronic neurological dystrophies",
        "The patient has a lasting disease of the brain, spinal cord or neuromuscular system. Examples are multiple "
        "sclerosis, ALS, myasthenia gravis, Parkinson’s disease, epilepsy and muscular dystrophy.\n"
        "An earlier stroke counts only if it left a deficit.",
        "multiple sclerosis, amyotrophic lateral sclerosis, ALS, myasthenia gravis, parkinson*, epilepsy, "
        "seizure disorder, muscular dystrophy, residual weakness, hemiparesis, paraplegia, quadriplegia",
    ),
    "chronic-pain": PhenotypeTemplate(
        "Chronic pain",
        "The patient has long-standing pain of any cause, fibromyalgia included, and takes opioids for it long term.\n"
        "Pain from a recent injury, illness or operation does not count.",
        "chronic pain, chronic back pain, chronic low back pain, fibromyalgia, chronic opioid, pain clinic, "
        "narcotics agreement, fentanyl patch, MS Contin, OxyContin",
    ),
    "alcohol-abuse": PhenotypeTemplate(
        "Alcohol abuse",
        "The patient drinks harmfully now or did until recently, so that it is still an active problem. It need not "
        "be the reason for the admission.\n"
        "Social drinking, or abuse that ended long ago, does not count.",
        "alcohol abuse, EtOH abuse, alcohol use disorder, alcohol dependence, alcoholism, alcohol withdrawal, "
        "delirium tremens, heavy drinking, CIWA",
    ),
    "substance-abuse": PhenotypeTemplate(
        "Substance abuse",
        "The patient injects or otherwise abuses drugs, or has accidentally overdosed on an opioid or another "
        "psychoactive drug, whether prescribed or not.\n"
        "Cannabis use alone does not count, and neither does alcohol or tobacco.",
        "substance abuse, polysubstance, drug abuse, IV drug use, IVDU, IVDA, heroin, cocaine, methamphetamine, "
        "opioid use disorder, accidental overdose",
    ),
    "obesity": PhenotypeTemplate(
        "Obesity",
        "The patient has a diagnosis of obesity or a body mass index over 30, or has had or is being considered for "
        "bariatric surgery.\n"
        "An obese abdomen on examination is not enough by itself.",
        "BMI > 30, obesity, morbidly obese, gastric bypass, bariatric, sleeve gastrectomy",
    ),
    "psychiatric-disorders": PhenotypeTemplate(
        "Psychiatric disorders",
        "The patient has a diagnosed mental disorder, such as schizophrenia, bipolar disorder or an anxiety disorder.\n"
        "Depression alone does not count, because it is a phenotype of its own.",
        "schizophrenia, schizoaffective, bipolar, psychosis, anxiety disorder, panic disorder, PTSD, "
        "obsessive-compulsive disorder, personality disorder",
    ),
    "depression": PhenotypeTemplate(
        "Depression",
        "The patient has a diagnosis of depression, is prescribed an antidepressant, or has attempted suicide, "
        "self-harm or a deliberate overdose.\n"
        "Other senses of the word, such as ST depression or respiratory depression, do not count.",
        "depression, depressive disorder, MDD, antidepressant*, suicide attempt, intentional overdose, self-harm, "
        "sertraline, citalopram, escitalopram, fluoxetine, paroxetine",
    ),
}
