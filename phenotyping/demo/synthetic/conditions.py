"""The demo's ten phenotypes, with example definitions and keywords."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DemoCondition:
    name: str
    definition: str
    keywords: tuple[str, ...]


CONDITIONS: tuple[DemoCondition, ...] = (
    DemoCondition(
        "Advanced cancer",
        "The patient has a cancer that has spread to distant sites, or that is described as stage IV, "
        "unresectable or beyond cure. Do not count early or cured cancer, a mass that has no diagnosis yet, "
        "or cancer in a relative.",
        ("metastatic", "metastases", "mets", "stage IV", "unresectable", "carcinomatosis", "palliative"),
    ),
    DemoCondition(
        "Advanced heart disease",
        "The patient has an ejection fraction of 30% or less, NYHA class III or IV heart failure, severe "
        "aortic stenosis, or is being considered for a heart transplant or assist device. Do not count "
        "hypertension, atrial fibrillation, stable coronary disease or mild heart failure alone.",
        ("HFrEF", "cardiomyopathy", "ejection fraction", "LVEF", "NYHA", "aortic stenosis", "LVAD"),
    ),
    DemoCondition(
        "Advanced lung disease",
        "The patient has severe chronic lung disease, such as COPD with an FEV1 under 50% of predicted, "
        "advanced fibrosis, or any lung disease that needs oxygen at home. Do not count mild COPD, "
        "controlled asthma, sleep apnea or oxygen given only for an acute illness.",
        ("COPD", "emphysema", "home oxygen", "home O2", "FEV1", "pulmonary fibrosis", "IPF"),
    ),
    DemoCondition(
        "Chronic neurologic dystrophies",
        "The patient has a lasting disease or injury of the brain, spinal cord or muscles that limits daily "
        "life, such as multiple sclerosis, Parkinson's disease, ALS, muscular dystrophy or paraplegia. Do "
        "not count migraine, delirium, mild neuropathy or a stroke with full recovery.",
        ("multiple sclerosis", "Parkinson", "ALS", "muscular dystrophy", "paraplegia", "spinal cord injury"),
    ),
    DemoCondition(
        "Chronic pain",
        "The patient has pain of any cause that has lasted over three months and needs ongoing treatment, "
        "such as daily opioids or care at a pain clinic. Do not count pain from the present illness, an "
        "injury or an operation, or occasional aches.",
        ("chronic pain", "back pain", "neck pain", "fibromyalgia", "pain clinic", "neuropathic", "neuralgia"),
    ),
    DemoCondition(
        "Alcohol abuse",
        "The patient drinks heavily or harmfully, now or within the past year. A diagnosis, withdrawal, or "
        "organ damage with continued drinking all count. Do not count social drinking, years of sobriety or "
        "a relative's drinking.",
        ("alcohol abuse", "alcohol use disorder", "EtOH", "alcoholic", "withdrawal", "CIWA", "binge"),
    ),
    DemoCondition(
        "Substance abuse",
        "The patient uses illicit drugs or misuses prescribed ones, now or within the past year, or is in "
        "treatment for addiction. Do not count alcohol, tobacco, occasional cannabis, distant "
        "experimentation or opioids taken as prescribed for pain.",
        ("substance abuse", "opioid use disorder", "IVDU", "heroin", "cocaine", "methadone", "buprenorphine"),
    ),
    DemoCondition(
        "Obesity",
        "The patient is described as obese or has a body mass index of 30 or more. Do not count overweight, "
        "weight gained as fluid, or past obesity that has resolved.",
        ("obesity", "obese", "BMI", "bariatric", "body habitus"),
    ),
    DemoCondition(
        "Psychiatric disorders",
        "The patient has a diagnosed mental illness other than depression, such as schizophrenia, bipolar "
        "disorder, PTSD or an anxiety disorder. Do not count delirium, dementia, addiction alone or "
        "understandable worry about being ill.",
        ("schizophrenia", "schizoaffective", "bipolar", "PTSD", "panic disorder", "anxiety", "psychosis"),
    ),
    DemoCondition(
        "Depression",
        "The patient has a diagnosis of depression or is being treated for it. Do not count passing sadness, "
        "an antidepressant taken for another reason, or other senses of the word, such as ST depression.",
        ("depression", "depressive", "MDD", "dysthymia", "antidepressant", "PHQ-9", "suicidal"),
    ),
)
